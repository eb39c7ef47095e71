"""Records what people did about an event."""
