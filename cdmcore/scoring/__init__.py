"""Measures forecasts, out of fold and beside the controls."""
