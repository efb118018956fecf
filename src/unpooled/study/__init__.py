"""Running steps at sites and keeping their results."""
