"""Checks the service itself, and raises its alarms."""
