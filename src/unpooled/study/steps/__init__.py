"""One module for each analysis, with its `STEP`."""
