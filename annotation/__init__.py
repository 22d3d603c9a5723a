"""Raters, recruitment, the HDR gate, sessions, votes, screening and pay."""
