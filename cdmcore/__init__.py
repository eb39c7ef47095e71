"""The science and the rules. A CDM travels through reading, geometry, events, triage and ensemble."""
