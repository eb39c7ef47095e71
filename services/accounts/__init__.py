"""Users, their sessions, and tokens for programs."""
