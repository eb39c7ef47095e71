"""Tells a database that can't be used just now from work that it will always refuse."""

from sqlalchemy.exc import TimeoutError as PoolTimeoutError

_OUTAGES = {"OperationalError", "InterfaceError"}  # their names in every driver, by PEP 249


def is_outage(error: Exception) -> bool:
    """Say whether the error is a lost connection, a full disk, a deadlock or the like."""
    cause = getattr(error, "orig", None) or error
    return isinstance(error, PoolTimeoutError) or any(kind.__name__ in _OUTAGES for kind in type(cause).__mro__)
