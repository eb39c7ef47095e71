"""Each use case as a plain function that owns its transaction."""
