"""Readers and writers of the forms that CDMs come in."""
