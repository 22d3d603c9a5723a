"""A release's folder: what goes into it, how it is written, and how it is checked."""
