"""The FeatureCloud app: the same analyses, with the platform's controller as their transport."""
