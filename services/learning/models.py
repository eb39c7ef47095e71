"""Which model is live: loading it, listing the others, promoting and rolling back."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Engine

from cdmcore.ensemble.model import Card, Ensemble, shipped_ensemble
from cdmcore.errors import InputError
from cdmcore.fleet import Policy
from db import models
from db.dialect import writing

SHIPPED = "shipped"
MODEL_FAULT = "model fault"  # in the service's state: why the live model failed at its last vote


@dataclass(frozen=True)
class Listing:
    version: str
    live: bool
    shipped: bool
    trained_at: datetime | None
    data_fingerprint: str
    seed: int
    scores: dict[str, Any]
    note: str | None
    card: Card | None  # None if the model is damaged


def live_ensemble(connection: Connection) -> Ensemble:
    """Load the promoted model, or the shipped one if none is. A broken one raises."""
    return _load(connection, models.live_version(connection))


def find_ensemble(connection: Connection, name: str) -> Ensemble:
    """Load a model by the start of its version, or as "shipped"."""
    return _load(connection, _find_version(connection, name))


def list_models(engine: Engine) -> list[Listing]:
    with engine.connect() as connection:
        live, rows = models.live_version(connection), models.stored_models(connection)
    shipped = shipped_ensemble()
    card = shipped.card
    facts = (card.data_fingerprint, card.recipe["seed"], card.scores, "trained on ESA's events", card)
    return [Listing(shipped.version, live is None, True, None, *facts)] + [
        Listing(
            **{name: value for name, value in row.items() if name != "content"},
            live=row["version"] == live,
            shipped=False,
            card=_card(row["content"]),
        )
        for row in rows
    ]


def promote(engine: Engine, name: str, policy: Policy, now: datetime, *, force: bool = False) -> str:
    """Make a model live on the operator's word, and give its version."""
    with writing(engine, models.MODELS_LOCK) as connection:
        version = _find_version(connection, name)
        ensemble = _load(connection, version)
        if version == models.live_version(connection):
            return ensemble.version
        if (objection := _objection(ensemble, policy)) and not force:
            raise InputError(f"model {ensemble.version} {objection}; add --force to promote it all the same")
        models.make_live(connection, version, "promoted by hand", now)
    return ensemble.version


def roll_back(engine: Engine, now: datetime) -> str:
    """Return to the model that was live before this one, and give its version."""
    with writing(engine, models.MODELS_LOCK) as connection:
        *earlier, _ = models.rollback_chain(connection)
        if not earlier:
            raise InputError("nothing to roll back to: the shipped model is live, and none came before it")
        models.make_live(connection, earlier[-1], models.ROLLBACK, now)
    return earlier[-1] or shipped_ensemble().version


def _objection(ensemble: Ensemble, policy: Policy) -> str | None:
    card = ensemble.card
    if card.simulated:
        return "was trained on simulated events, so its votes on real ones mean nothing"
    if not ensemble.trained_for(policy):
        return f"was trained for high_pc {card.high_pc:g} and a {card.cutoff_days:g}-day cutoff, so it would not vote"
    return None


def _find_version(connection: Connection, name: str) -> str | None:
    names: dict[str, str | None] = {shipped_ensemble().version: None, SHIPPED: None}
    names |= {row["version"]: row["version"] for row in models.stored_models(connection)}
    matches = {version for known, version in names.items() if name and known.startswith(name.lower())}
    if len(matches) != 1:
        raise InputError(f"{name!r} names {len(matches) or 'no'} models; `cdmwatch models` lists them")
    return matches.pop()


def _load(connection: Connection, version: str | None) -> Ensemble:
    if version is None:
        return shipped_ensemble()
    try:
        return Ensemble.from_bytes(models.model_content(connection, version))
    except InputError as error:
        raise InputError(f"model {version}: {error}") from error


def _card(content: bytes) -> Card | None:
    try:
        return Ensemble.from_bytes(content).card
    except InputError:
        return None
