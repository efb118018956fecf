"""Measure, on data that the user holds, how well each release shows who took part."""
