"""The demo: a simulated shop, the real worker, and a live view."""
