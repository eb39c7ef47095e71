"""The columns of a batch of CDMs, which geometry, the database, the features and the reports all share.

"Satellite" is our object and "other" the one it meets, whichever the message lists first. Unknown values are null.
"""

from datetime import datetime

RISK_FLOOR = -30.0  # ESA's floor on log10 Pc, which a Pc of zero also takes

OBJECT_COLUMNS = ("satellite_id", "satellite_name", "other_id", "other_name")

ROLES = ("satellite", "other")

# Each object has these, after its role: `satellite_type`, `other_type` and so on. The SQL view `cdm_objects` has
# them in this order, so add only at the end.
OBJECT_DETAILS: dict[str, type] = {
    "type": str,
    "manoeuvrable": bool,  # as the message says; null if it doesn't
    "operator": str,
    "contact_position": str,
    "phone": str,
    "email": str,
    "ephemeris": str,  # its name; null for an orbit from the catalogue
    "last_observed_at": datetime,
    "obs_used": float,
    "residuals_accepted_percent": float,
    "weighted_rms": float,
    "sigma_r_m": float,  # in the object's own RTN frame
    "sigma_t_m": float,
    "sigma_n_m": float,
}

CDM_COLUMNS: dict[str, type] = {
    "digest": int,  # signed 64 bits of the content: the same for the same message in any file format
    "message_id": str,
    "originator": str,
    "series": str,  # the originator and each object's orbit source; the same for a mirrored copy
    "created_at": datetime,
    "tca": datetime,
    "time_to_tca_days": float,
    "satellite_id": str,
    "satellite_name": str,
    "other_id": str,
    "other_name": str,
    "listed_second": bool,  # the message has our satellite as OBJECT2
    "simulated": bool,
    "pc_reported": float,
    "pc_computed": float,  # ours in 2D, for a straight pass
    "pc_3d": float,  # ours on curved orbits
    "risk": float,  # log10 of the highest of the three
    "max_risk_estimate": float,  # the highest log10 2D Pc over all scalings of the combined covariance
    "max_risk_scaling": float,
    "hbr_m": float,  # the combined hard-body radius
    "hbr_source": str,
    "miss_distance_m": float,
    "miss_r_m": float,  # the other object in our satellite's RTN frame
    "miss_t_m": float,
    "miss_n_m": float,
    "miss_sigma_r_m": float,  # the combined covariance in that frame
    "miss_sigma_t_m": float,
    "miss_sigma_n_m": float,
    "plane_miss_major_m": float,  # the encounter plane, on the principal axes of the combined covariance
    "plane_miss_minor_m": float,
    "plane_sigma_major_m": float,
    "plane_sigma_minor_m": float,
    "relative_speed_m_s": float,
    "mahalanobis_distance": float,
    "other_covariance_det_m6": float,
    **{f"{role}_{name}": kind for role in ROLES for name, kind in OBJECT_DETAILS.items()},
    "flags": str,  # quality flags, comma-separated; empty when there are none
    "needs_review": bool,  # the Pc is unknown or can't be trusted
    "states": bytes,  # both states and 6x6 covariances: see `cdmcore.risk.states`
}
