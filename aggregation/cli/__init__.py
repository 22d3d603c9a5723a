"""File commands. They need no database."""
