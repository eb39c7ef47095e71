"""Triages and forecasts the events that are due."""
