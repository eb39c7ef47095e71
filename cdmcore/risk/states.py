"""Both objects' states and whole covariances at TCA, and the form in which they are stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cdmcore.arrays import Floats, Indices, Mask

_STORED = np.dtype("<f8")
_NUMBERS_PER_OBJECT = 27


@dataclass(frozen=True)
class States:
    """Arrays shaped (CDM, object, ...) in SI units, our satellite first. What is unknown is NaN.

    The two objects of a CDM share one non-rotating frame, but two CDMs need not: see `inertial_states`.
    """

    position_m: Floats
    velocity_m_s: Floats
    covariance: Floats  # the lower triangle of the 6x6 matrix in the object's own RTN axes, as the message gave it

    def __len__(self) -> int:
        return len(self.position_m)

    def __getitem__(self, rows: Indices | Mask | slice) -> Self:
        return type(self)(self.position_m[rows], self.velocity_m_s[rows], self.covariance[rows])

    def swapped(self, rows: Mask) -> Self:
        """Put the other object first in these rows."""
        arrays = (self.position_m, self.velocity_m_s, self.covariance)
        return type(self)(*(np.where(rows[:, None, None], each[:, ::-1], each) for each in arrays))

    def packed(self) -> list[bytes | None]:
        """Give each CDM's `states` column, which is null without both states. Stored, so it must never change."""
        numbers = np.concatenate([self.position_m, self.velocity_m_s, self.covariance], axis=2).astype(_STORED)
        known = np.isfinite(numbers[..., :6]).all(axis=(1, 2))
        return [row.tobytes() if is_known else None for row, is_known in zip(numbers, np.ravel(known), strict=True)]

    @classmethod
    def unpacked(cls, stored: Sequence[bytes]) -> Self:
        numbers = np.frombuffer(b"".join(stored), _STORED).astype(float).reshape(-1, 2, _NUMBERS_PER_OBJECT)
        return cls(numbers[..., :3], numbers[..., 3:6], numbers[..., 6:])
