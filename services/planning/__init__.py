"""Burn options: what an along-track burn would do to an event, and to the satellite's others."""
