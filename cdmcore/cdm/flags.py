"""What each quality flag tells the engineer."""

FLAG_MEANINGS: dict[str, str] = {
    "no_pc": "The message gives no Pc, and none can be computed from it.",
    "unchecked_zero": "The message gives a Pc of zero, and nothing to check it with.",
    "provider_emergency": "The provider marks this conjunction as an emergency.",
    "placeholder_covariance": "A covariance is a placeholder, so the Pc says nothing.",
    "default_covariance": "A covariance holds assumed values, not ones from tracking.",
    "zero_covariance": "One object's covariance is all zeros, so the Pc leaves out its uncertainty.",
    "broken_covariance": "A covariance is so far from positive definite that the Pc can't be trusted.",
    "slow_pass": "The pass is close and too slow for the 2D Pc, which may be far too low.",
    "repeating_pass": "The objects stay close from one orbit to the next, and the 3D Pc covers only one orbit.",
    "poor_velocity_covariance": "The 3D Pc matters here, but a velocity covariance is missing, rounded or broken.",
    "long_along_track_sigma": "An along-track sigma is over 50 km, so the 2D Pc may be well off.",
    "states_disagree": "The state vectors don't give the message's miss distance.",
    "unknown_frame": "The states are in unknown or unlike frames, so no Pc was computed.",
    "covariance_repaired": "A covariance was not positive definite, and was repaired.",
    "default_hbr": "Nothing gives the objects' size, so a cautious hard-body radius was assumed.",
    "hbr_from_area": "Only our Pc is known, and its radius comes from areas that may be far too small: set radius_m.",
    "high_at_default_hbr": "The Pc is low only by that radius: at the default of 20 m it would be high.",
    "large_hbr": "The hard-body radius is over 200 m, which is larger than any satellite and inflates the Pc.",
    "poor_orbit_fit": "An orbit fits its observations poorly.",
    "stale_tracking": "An object has not been observed lately, given its drag.",
    "miss_jumped": "The miss moved by over three sigmas since the last update, so a covariance may be too small.",
    "misdated": "The message is dated after we received it, or over 60 days before its TCA.",
    "diluted": "The uncertainty is so large that better tracking could raise the Pc.",
}

# These always keep a CDM from being low. Some others do so only at times: see `cdmcore.risk.quality`.
REVIEW_FLAGS = (
    *("no_pc", "unchecked_zero", "provider_emergency", "placeholder_covariance", "default_covariance"),
    *("broken_covariance", "repeating_pass", "poor_velocity_covariance", "high_at_default_hbr"),
)
