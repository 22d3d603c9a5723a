"""A line to fit, with a frozen “hub” layer and state of its own."""
