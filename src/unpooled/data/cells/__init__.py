"""Single-cell data: AnnData and 10x folders, read a part at a time."""
