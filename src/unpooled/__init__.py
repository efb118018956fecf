"""Pooled results from unpooled data."""
