"""The researcher's API. The rater's own is in `annotation.rating`."""
