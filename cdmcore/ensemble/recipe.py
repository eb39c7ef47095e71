"""How an ensemble is trained. Settings load this on every command, so it imports only pydantic."""

from pydantic import BaseModel, ConfigDict, Field


class Recipe(BaseModel):
    """The choices that, with the data, fix a trained ensemble."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    alert_budget: float = Field(0.03, gt=0, le=0.5, description="The share of low events to put on watch.")
    seed: int = Field(0, ge=0, lt=2**31, description="The same seed and data give the same model.")
