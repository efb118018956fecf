"""Multicellular programs: the leading axes of the donor x (cell type, gene) matrix."""
