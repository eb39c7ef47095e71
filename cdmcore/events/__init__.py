"""Groups CDMs into events and series, and describes an event as it stood at the cutoff."""
