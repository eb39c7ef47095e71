"""Stored models, and the history of which one is live. A version of None is the shipped model."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, RowMapping, select

from db.dialect import upsert
from db.tables.learning import models, promotions

MODELS_LOCK = "models"
ROLLBACK = "rollback"


def add_model(connection: Connection, **columns: Any) -> None:
    connection.execute(upsert(connection, models).values(columns).on_conflict_do_nothing())


def stored_models(connection: Connection) -> Sequence[RowMapping]:
    """Give every model, oldest first."""
    return connection.execute(select(models).order_by(models.c.trained_at, models.c.version)).mappings().all()


def model_content(connection: Connection, version: str) -> bytes:
    return connection.execute(select(models.c.content).where(models.c.version == version)).scalar_one()


def live_version(connection: Connection) -> str | None:
    return connection.scalar(select(promotions.c.version).order_by(promotions.c.promotion_id.desc()).limit(1))


def rollback_chain(connection: Connection) -> list[str | None]:
    """Give the versions that rollbacks would pass through, from the shipped model to the live one."""
    chain: list[str | None] = [None]
    for promotion in connection.execute(select(promotions).order_by(promotions.c.promotion_id)):
        if promotion.reason == ROLLBACK:
            chain.pop()
        else:
            chain.append(promotion.version)
    return chain


def make_live(connection: Connection, version: str | None, reason: str, now: datetime) -> None:
    connection.execute(promotions.insert().values(version=version, reason=reason, promoted_at=now))
