"""The encounter's geometry, its probability of collision, and how far that can be trusted."""
