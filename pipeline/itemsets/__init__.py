"""Frequent itemsets of a moving window, with guarantees on their supports."""
