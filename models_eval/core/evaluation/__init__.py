"""How well predictions agree with labels. See docs/leaderboards.md for the methods."""
