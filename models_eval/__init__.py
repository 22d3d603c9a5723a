"""Quality models, their training, metrics and leaderboards."""
