"""A random forest grown over the samples of all sites, its validation and its later use."""
