"""The rater's side of a study: the pages, the JSON API and what they show."""
