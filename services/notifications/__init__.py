"""Words the waiting messages and sends them through Apprise."""
