"""What a user or a token may do."""

from enum import StrEnum


class Role(StrEnum):
    VIEWER = "viewer"  # reads everything
    OPERATOR = "operator"  # also loads, acknowledges, decides and mutes
