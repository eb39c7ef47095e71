"""The 103 columns of ESA's Kelvins layout, in which `t_` is the operator's satellite and `c_` the other object."""

# ESA's name, and the column of a batch of CDMs that takes its values.
CDM_COLUMN_OF = {
    "event_id": "event_id",
    "time_to_tca": "time_to_tca_days",
    "risk": "risk",
    "max_risk_estimate": "max_risk_estimate",
    "max_risk_scaling": "max_risk_scaling",
    "miss_distance": "miss_distance_m",
    "relative_speed": "relative_speed_m_s",
    "relative_position_r": "miss_r_m",
    "relative_position_t": "miss_t_m",
    "relative_position_n": "miss_n_m",
    "mahalanobis_distance": "mahalanobis_distance",
    "c_object_type": "other_type",
    "c_sigma_r": "other_sigma_r_m",
    "c_sigma_t": "other_sigma_t_m",
    "c_sigma_n": "other_sigma_n_m",
    "c_position_covariance_det": "other_covariance_det_m6",
    "c_obs_used": "other_obs_used",
}

_AXES = ("r", "t", "n", "rdot", "tdot", "ndot")
_OF_EACH_OBJECT = (
    *("time_lastob_start", "time_lastob_end", "recommended_od_span", "actual_od_span", "obs_available", "obs_used"),
    *("residuals_accepted", "weighted_rms", "rcs_estimate", "cd_area_over_mass", "cr_area_over_mass", "sedr"),
    *("j2k_sma", "j2k_ecc", "j2k_inc", "span", "h_apo", "h_per", "position_covariance_det"),
    *(f"sigma_{axis}" for axis in _AXES),
    *(f"c{row}_{column}" for index, row in enumerate(_AXES) for column in _AXES[:index]),
)

EXTRA_COLUMNS: tuple[str, ...] = (
    *("mission_id", "relative_velocity_r", "relative_velocity_t", "relative_velocity_n"),
    *("geocentric_latitude", "azimuth", "elevation", "f10", "f3m", "ssn", "ap"),
    *(name for side in "tc" for field in _OF_EACH_OBJECT if (name := f"{side}_{field}") not in CDM_COLUMN_OF),
)
