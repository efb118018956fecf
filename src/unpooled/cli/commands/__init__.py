"""One module for each command that is not an analysis, with its `command`.

Every start imports them all, so each imports its heavy parts only when it runs.
"""
