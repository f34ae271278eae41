"""Ingest: source messages become entries of the batch log. It keeps no state of its own."""
