"""Columnar records and the dictionary of their texts."""
