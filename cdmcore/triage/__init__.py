"""Stage one, and the rules that turn levels into alerts."""
