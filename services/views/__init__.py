"""What is known of an event, as typed views that every presenter only lays out."""
