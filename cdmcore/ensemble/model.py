"""A trained ensemble: its stored form, and its vote. Loading one does not import TensorFlow."""

import functools
import gzip
import hashlib
import json
import zlib
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field
from scipy.special import expit

from cdmcore.ensemble.examples import encounter_keys
from cdmcore.ensemble.inputs import Scaler
from cdmcore.ensemble.member import BATCH_EVENTS, Array, Member, Rarity, similarity
from cdmcore.ensemble.regressions import Regressions
from cdmcore.errors import InputError
from cdmcore.fleet import Policy

FORMAT = 1  # the stored form: gzipped JSON of `Parts`
SHIPPED_FILE = "shipped.json.gz"
SIMILAR_EVENT_COUNT = 3


class Card(BaseModel):
    """What a model was trained on, and how."""

    high_pc: float
    cutoff_days: float
    recipe: dict[str, Any]
    features: list[str]
    data_fingerprint: str
    events: int  # those with a label
    anomalies: int
    simulated: bool
    scores: dict[str, float]  # each event scored by the members that did not train on it

    def facts(self) -> dict[str, str]:
        """Say it in words, by heading."""
        scores = self.scores
        marking = " SIMULATED" if self.simulated else ""
        return {
            "Trained on": f"{self.events:,}{marking} events, {self.anomalies:,} of them anomalies",
            "Inputs": ", ".join(self.features),
            "Data fingerprint": self.data_fingerprint,
            "Seed": str(self.recipe["seed"]),
            "Anomalies at the budget, out of fold": (
                f"{scores['caught_at_budget']:.0f}; by latest risk {scores['latest_risk_caught_at_budget']:.0f}"
            ),
            "ROC AUC, out of fold": f"{scores['roc_auc']:.3f}; by latest risk {scores['latest_risk_roc_auc']:.3f}",
        }


class Calibration(BaseModel):
    """Turns a member's rarity into the probability of ending high."""

    slope: float
    intercept: float

    def __call__(self, rarity: np.ndarray) -> np.ndarray:
        return expit(self.slope * rarity + self.intercept)


class PastEvent(BaseModel):
    label: str
    ended_high: bool
    risk: float
    final_risk: float


class Parts(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    format: int = FORMAT
    card: Card
    scaler: Scaler
    members: list[Member]
    rarities: list[Rarity]
    calibration: Calibration
    threshold: float
    regressions: Regressions = Field(alias="outlook")  # the name that it was released under
    past_events: list[PastEvent]
    past_inputs: Array
    trained_on: list[int]  # encounter keys


@dataclass(frozen=True)
class Verdicts:
    """`events` has `watch`, `probability`, `risk_if_high` and `similar`; `votes` has a row per event and member."""

    events: pd.DataFrame
    votes: pd.DataFrame


@dataclass(frozen=True, repr=False)
class Ensemble:
    parts: Parts
    _stored: bytes

    @classmethod
    def of(cls, parts: Parts) -> Self:
        return cls(parts, gzip.compress(parts.model_dump_json().encode(), compresslevel=6, mtime=0))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            stored = json.loads(gzip.decompress(data))
            if stored["format"] != FORMAT:
                raise InputError(f"the model is in format {stored['format']!r}, which needs a newer cdmwatch")
            return cls(Parts.model_validate(stored), bytes(data))
        except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError) as error:
            raise InputError(f"not a cdmwatch model, or a damaged one: {str(error).splitlines()[0]}") from error

    def to_bytes(self) -> bytes:
        return self._stored

    @functools.cached_property
    def version(self) -> str:
        return hashlib.sha256(self._stored).hexdigest()[:12]

    @property
    def card(self) -> Card:
        return self.parts.card

    @property
    def policy(self) -> Policy:
        return Policy(critical_pc=1, high_pc=self.card.high_pc, cutoff_days=self.card.cutoff_days)

    def trained_for(self, policy: Policy) -> bool:
        return (policy.high_pc, policy.cutoff_days) == (self.card.high_pc, self.card.cutoff_days)

    def has_seen(self, events: pd.DataFrame) -> np.ndarray:
        """Mark the events that the model trained on, under any id."""
        return np.isin(encounter_keys(events), self.parts.trained_on)

    def risk_if_high(self, features: pd.DataFrame) -> np.ndarray:
        return self.parts.regressions.risk_if_high(features, self.policy)

    def chance_of_staying_high(self, features: pd.DataFrame) -> np.ndarray:
        """Give a rough chance for high events that have no geometry, and so no outlook."""
        return self.parts.regressions.chance_of_staying_high(features, self.policy)

    def chance_of_rising(self, features: pd.DataFrame) -> np.ndarray:
        """Give the `probability` of a vote on low events, without the memory that its explanations take."""
        batches = (self._score(batch)[0] for batch in _batches(features))
        return np.concatenate([majority_score(scores) for scores in batches])

    def vote(self, features: pd.DataFrame) -> Verdicts:
        """Have every member vote on low events. A member's score is its probability that the event ends high."""
        scored = [(scores, self._most_similar(states)) for scores, states in map(self._score, _batches(features))]
        scores = np.vstack([batch_scores for batch_scores, _ in scored])
        ayes = scores > self.parts.threshold
        member_count = len(self.parts.members)
        events = {
            "watch": 2 * ayes.sum(axis=1) > member_count,
            "probability": majority_score(scores),
            "risk_if_high": self.risk_if_high(features),
            "similar": [similar for _, batch_similar in scored for similar in batch_similar],
        }
        votes = {
            "event_id": features.index.repeat(member_count),
            "member": np.tile(np.arange(member_count), len(features)),
            "score": scores.ravel(),
            "threshold": self.parts.threshold,
            "vote": ayes.ravel(),
        }
        return Verdicts(pd.DataFrame(events, index=features.index), pd.DataFrame(votes))

    def states(self, features: pd.DataFrame) -> np.ndarray:
        """Give every member's encoding of each event, side by side."""
        inputs = self.parts.scaler(features, self.policy)
        return np.hstack([member.states(inputs) for member in self.parts.members])

    def _score(self, features: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Give each member's score of each event, and the joint states of the past events and then of these."""
        parts = self.parts
        inputs = np.vstack([parts.past_inputs, parts.scaler(features, self.policy)])
        states, likeness = zip(*(member.compare(inputs) for member in parts.members), strict=True)
        rarity = np.column_stack([scale(values) for scale, values in zip(parts.rarities, likeness, strict=True)])
        past = len(parts.past_events)
        followed = parts.regressions.chance_of_another_cdm(features, self.policy)
        # Side by side and divided, the states give the geometric mean of the members' similarities.
        return parts.calibration(rarity[past:]) * followed[:, None], np.hstack(states) / len(states)

    def _most_similar(self, joint_states: np.ndarray) -> list[list[dict[str, Any]]]:
        past_states, states = np.split(joint_states, [len(self.parts.past_events)])
        similarities = similarity(states, past_states)
        nearest = np.argsort(-similarities, axis=1)[:, :SIMILAR_EVENT_COUNT]
        values = np.take_along_axis(similarities, nearest, axis=1).round(3)
        past = [event.model_dump() for event in self.parts.past_events]
        return [
            [past[index] | {"similarity": value} for index, value in zip(indexes, row, strict=True)]
            for indexes, row in zip(nearest.tolist(), values.tolist(), strict=True)
        ]


def _batches(features: pd.DataFrame) -> list[pd.DataFrame]:
    return [features[start : start + BATCH_EVENTS] for start in range(0, len(features) or 1, BATCH_EVENTS)]


def majority_score(scores: np.ndarray) -> np.ndarray:
    """Give, for each row, the highest score that more than half of the members reach."""
    return np.sort(scores, axis=1)[:, (scores.shape[1] - 1) // 2]


@functools.cache
def shipped_ensemble() -> Ensemble:
    """Load the model inside the package, which was trained on ESA's events."""
    return Ensemble.from_bytes(files("cdmcore.ensemble").joinpath(SHIPPED_FILE).read_bytes())
