"""Moving windows: what is in each, and when it is final."""
