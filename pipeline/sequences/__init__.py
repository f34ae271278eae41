"""Exact sampling of sequential patterns from a moving window."""
