"""Stage two: Manhattan-LSTMs that vote on the low events."""
