"""The encounter's geometry and its probability of collision, on batches of CDMs."""
