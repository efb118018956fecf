"""Reading and validating inputs, and writing tables."""
