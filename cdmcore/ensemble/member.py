"""One member of the ensemble: a trained network, and the past events that it compares a new one with."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, GetPydanticSchema
from pydantic_core import core_schema
from scipy.spatial.distance import cdist

BATCH_EVENTS = 16_384  # bounds the memory of the distance matrices

# Stored as nested lists. Rounding on the way in makes a loaded model the very one that was trained.
Array = Annotated[
    np.ndarray,
    GetPydanticSchema(
        lambda *_: core_schema.no_info_plain_validator_function(
            lambda values: np.asarray_chkfinite(values, float).round(6),
            serialization=core_schema.plain_serializer_function_ser_schema(np.ndarray.tolist),
        )
    ),
]


class Member(BaseModel):
    weights: list[Array]
    anomalies: Array  # the standardised inputs of its reference events
    normals: Array

    def states(self, inputs: np.ndarray) -> np.ndarray:
        from cdmcore.ensemble.network import encode

        return encode(self.weights, inputs)

    def compare(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give each event's state, and its likeness: the log ratio of mean similarity to anomalies and to normals."""
        ends = np.cumsum([len(self.anomalies), len(self.normals)])
        anomalies, normals, states = np.split(self.states(np.vstack([self.anomalies, self.normals, inputs])), ends)
        return states, np.log(similarity(states, anomalies).mean(axis=1) / similarity(states, normals).mean(axis=1))

    def likeness(self, inputs: np.ndarray) -> np.ndarray:
        """Compare any number of events, a batch at a time."""
        starts = range(0, len(inputs) or 1, BATCH_EVENTS)
        return np.concatenate([self.compare(inputs[start : start + BATCH_EVENTS])[1] for start in starts])


def similarity(states: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Give exp(-L1 distance) between every state and every other."""
    return np.exp(-cdist(states, others, "cityblock"))


class Rarity(BaseModel):
    """Puts members on one scale: minus the logarithm of the share of low events with a higher likeness."""

    likeness: Array
    rarity: Array

    @classmethod
    def fit(cls, likeness: np.ndarray) -> "Rarity":
        rarity = np.linspace(0, np.log(len(likeness)), 60)
        return cls(likeness=np.quantile(likeness, 1 - np.exp(-rarity)), rarity=rarity)

    def __call__(self, likeness: np.ndarray) -> np.ndarray:
        return np.interp(likeness, self.likeness, self.rarity)
