"""Durable jobs. The row in the database is the truth; a message only wakes a worker."""
