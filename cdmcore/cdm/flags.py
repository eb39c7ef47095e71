"""What each quality flag tells the engineer."""

FLAG_MEANINGS: dict[str, str] = {
    "no_pc": "The message gives no Pc, and none can be computed from it.",
    "placeholder_covariance": "A covariance is a placeholder, so the Pc says nothing.",
    "zero_covariance": "One object's covariance is all zeros, so the Pc leaves out its uncertainty.",
    "slow_pass": "The pass is close and too slow for the 2D Pc, which may be far too low.",
    "long_along_track_sigma": "An along-track sigma is over 50 km, so the 2D Pc may be well off.",
    "states_disagree": "The state vectors don't give the message's miss distance.",
    "unknown_frame": "The states are in unknown or unlike frames, so no Pc was computed.",
    "covariance_repaired": "A covariance was not positive definite, and was repaired.",
    "default_hbr": "Nothing gives the objects' size, so a cautious hard-body radius was assumed.",
    "hbr_from_area": "Only our Pc is known, and its radius comes from areas that may be far too small: set radius_m.",
    "poor_orbit_fit": "An orbit fits its observations poorly.",
    "stale_tracking": "An object has not been observed lately, given its drag.",
    "misdated": "The message is dated after we received it, or over 60 days before its TCA.",
    "diluted": "The uncertainty is so large that better tracking could raise the Pc.",
}
