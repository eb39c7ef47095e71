"""The tables, a module to a subject. A change to one needs a migration, and a test holds the two equal."""

from db.tables import accounts, alerting, assessment, health, intake, learning, providers
from db.tables.base import metadata

__all__ = ["accounts", "alerting", "assessment", "health", "intake", "learning", "metadata", "providers"]
