"""Turns files, in every form operators get them, into validated CDMs."""
