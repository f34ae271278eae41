"""From JSON messages, or columns of plain values, to `Records`."""
