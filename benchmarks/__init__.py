"""Measures cdmwatch beside the alternatives. Run `python -m benchmarks` from the checkout."""
