"""Trains, scores and chooses models, and replays history."""
