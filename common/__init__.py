"""Durable jobs, file storage and reading of tables."""
