"""Groups CDMs into events and series, gives them their levels, and says when to alert."""
