"""What every app's part of the REST API shares, and the routes of tokens and jobs."""
