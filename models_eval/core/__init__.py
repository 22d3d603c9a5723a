"""Logic over arrays and dataclasses. Nothing here imports Django."""
