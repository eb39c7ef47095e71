"""Words the waiting messages and sends them."""
