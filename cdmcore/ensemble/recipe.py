"""How an ensemble is trained. Settings load this on every command, so it imports only pydantic."""

import itertools
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

# R. Abay's entry to ESA's 2019 Collision Avoidance Challenge: a million pairs an epoch, in batches of 64, stopped
# at epoch 55, where it began to overfit. A batch of 12 events holds 66 pairs.
PUBLISHED: dict[str, Any] = {
    "networks": [{"units": 32, "learning_rate": 2e-5, "dropout": 0.05}],
    "epochs": 55,
    "steps_per_epoch": 15_152,
    "batch_anomalies": 6,
    "batch_normals": 6,
    "log_inputs": False,
    "size_shift": 0,
}
# The preset "chosen" trains on every combination of these, and keeps the best out of fold.
CHOICES: dict[str, tuple[Any, ...]] = {"log_inputs": (True, False), "size_shift": (1.0, 0.0), "epochs": (10, 30)}


class Network(BaseModel):
    """The hyperparameters of one member on each fold."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    units: int = Field(ge=1, le=256)
    learning_rate: float = Field(5e-3, gt=0, le=1)
    dropout: float = Field(0.05, ge=0, lt=1, description="The share of inputs hidden at each training step.")


class Recipe(BaseModel):
    """The choices that, with the data, fix a trained ensemble."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    preset: Literal["default", "published", "chosen"] = Field("default", description="Where hyperparameters come from.")
    alert_budget: float = Field(0.03, gt=0, le=0.5, description="The share of low events to put on watch.")
    seed: int = Field(0, ge=0, lt=2**31, description="The same seed and data give the same model.")
    min_anomalies: int = Field(12, ge=6, description="Training is refused with fewer events that rose to high.")
    networks: tuple[Network, ...] = Field(
        (Network(units=8), Network(units=12, dropout=0.1), Network(units=16, learning_rate=3e-3)),
        min_length=1,
        max_length=15,
        description="Each is trained on each of three folds.",
    )
    epochs: int = Field(10, ge=1, le=1000)
    steps_per_epoch: int = Field(15, ge=1, le=100_000)
    batch_anomalies: int = Field(32, ge=1, le=256)
    batch_normals: int = Field(64, ge=1, le=256)
    log_inputs: bool = Field(True, description="Feed logarithms of features that span orders of magnitude.")
    size_shift: float = Field(1.0, ge=0, le=3, description="The spread, in log10 Pc, of the copies of each event.")

    def candidates(self) -> list["Recipe"]:
        return [
            self.model_copy(update={"preset": "default", **dict(zip(CHOICES, values, strict=True))})
            for values in itertools.product(*CHOICES.values())
        ]

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        return PUBLISHED | given if isinstance(given, dict) and given.get("preset") == "published" else given
