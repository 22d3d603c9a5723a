"""Keeping an installation healthy: probes, diagnosis, backup and restore."""
