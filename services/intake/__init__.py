"""Brings CDMs in, from files, the inbox and providers."""
