"""Frames, orbital elements and propagation."""
