"""Commands that need the database or span apps."""
