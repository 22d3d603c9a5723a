"""The REST API: its address, its settings and its description."""
