"""Schedules, the work pool, and starting the service."""
