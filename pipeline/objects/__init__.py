"""Records from Python's lists and data frames."""
