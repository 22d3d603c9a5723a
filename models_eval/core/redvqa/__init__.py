"""RedVQA: no-reference quality, with the distortions, times and places behind a score."""
