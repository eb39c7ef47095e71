"""Simulated conjunctions. They prove plumbing and speed, never accuracy."""
