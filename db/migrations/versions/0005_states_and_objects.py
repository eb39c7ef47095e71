"""The 3D Pc, the states, and what a CDM says of each object."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

OF_BOTH_OBJECTS: dict[str, Any] = {
    "manoeuvrable": sa.Boolean,
    **dict.fromkeys(("operator", "contact_position", "phone", "email"), sa.Text),
    "last_observed_at": sa.DateTime(timezone=True),
    **dict.fromkeys(("residuals_accepted_percent", "weighted_rms"), sa.Double),
}
COLUMNS: dict[str, Any] = {
    "pc_3d": sa.Double,
    "satellite_type": sa.Text,
    **{f"satellite_{name}": sa.Double for name in ("obs_used", "sigma_r_m", "sigma_t_m", "sigma_n_m")},
    **{f"{role}_{name}": kind for role in ("satellite", "other") for name, kind in OF_BOTH_OBJECTS.items()},
    "states": sa.LargeBinary,
}


def upgrade() -> None:
    for name, kind in COLUMNS.items():
        op.add_column("cdms", sa.Column(name, kind))
