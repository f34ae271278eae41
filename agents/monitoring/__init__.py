"""Metrics and health, and the HTTP server that shows them."""
