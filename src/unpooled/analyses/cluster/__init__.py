"""k-means over the samples of all sites."""
