"""The demo: drawn clips, a simulated crowd and the whole pipeline."""
