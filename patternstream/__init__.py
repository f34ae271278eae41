"""Frequent itemsets with guarantees, and exactly sampled sequential patterns."""
