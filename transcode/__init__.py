"""Ladders, stutter, conversions and renditions."""
