"""Made-up conjunction events as CDMs, each marked as simulated."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from cdmcore.cdm.record import Cdm, CdmObject
from cdmcore.errors import InputError
from cdmcore.risk.covariance import lower_triangle
from cdmcore.risk.encounter import find_encounter
from cdmcore.risk.probability import collision_probability
from cdmcore.simulation.fleet import SimulatedSatellite, simulated_fleet
from cdmcore.simulation.tracking import Fate, Track, simulate_track, whole_covariance

FIRST_TCA = datetime(2024, 1, 8, tzinfo=UTC)
ORIGINATOR = "SIMULATED"

# Each type's share among ESA's events, and a radius to suit it.
_OTHER_TYPES = {"DEBRIS": (0.55, 1.0), "UNKNOWN": (0.32, 1.0), "PAYLOAD": (0.115, 2.5), "ROCKET BODY": (0.015, 4.0)}
_OUR_SIGMAS_M = np.array([3.0, 17.0, 2.0])  # ESA's medians close to TCA
_EPHEMERIS_SCREENED_AFTER_DAYS = 10 / 1440


def simulate_events(
    count: int,
    seed: int,
    first_tca: datetime = FIRST_TCA,
    span_days: float = 30.0,
    satellite_count: int = 8,
    high_share: float = 0.006,
    surprise_share: float = 0.002,
    slow_share: float = 0.01,
    second_series_share: float = 0.1,
) -> Iterator[list[Cdm]]:
    """Give each event's CDMs in order of creation.

    About `high_share` of the events are made to stay high-risk, and `surprise_share` to turn so in the last two
    days. Raise them for a small training set; a few of the other events end high by chance. About `slow_share` pass
    at under 100 m/s, and `second_series_share` are also screened against the satellite's own ephemeris.
    """
    if min(count, span_days, high_share, surprise_share) < 0 or satellite_count < 1 or high_share + surprise_share > 1:
        raise InputError(
            f"can't simulate {count} events of {satellite_count} satellites over {span_days:g} days, "
            f"with shares of {high_share:g} high and {surprise_share:g} surprising"
        )
    fleet = simulated_fleet(satellite_count)
    shares = [max(1 - high_share - surprise_share, 0), high_share, surprise_share]
    for index in range(count):
        random = np.random.default_rng([abs(seed), seed < 0, index])
        tca = first_tca + timedelta(seconds=round(86_400 * span_days * (index + random.random()) / count))
        fate = (Fate.ORDINARY, Fate.HIGH, Fate.SURPRISE)[random.choice(3, p=shares)]
        satellite, label = fleet[random.integers(satellite_count)], f"SIM_{seed}_{index:06}"
        (extras,) = random.spawn(1)  # so that these shares change nothing else about an event
        track = simulate_track(random, fate, satellite.speed_m_s, is_slow=extras.random() < slow_share)
        other = _other_object(random)
        cdms = _series(label, satellite, other, tca, track)
        if extras.random() < second_series_share:
            own = replace(
                track,
                days_to_tca=track.days_to_tca - _EPHEMERIS_SCREENED_AFTER_DAYS,
                miss_m=track.miss_m + extras.normal(0, _OUR_SIGMAS_M[0], (len(cdms), 1)) * [1, 0, 0],
            )
            cdms += _series(f"{label}_EPH", satellite, other, tca, own, f"{satellite.name}_oper.oem")
        yield sorted(cdms, key=lambda cdm: cdm.created_at)


def _other_object(random: np.random.Generator) -> dict[str, Any]:
    kind = str(random.choice(list(_OTHER_TYPES), p=[share for share, _ in _OTHER_TYPES.values()]))
    return {
        "id": str(random.integers(700_000_000, 799_999_999)),
        "name": f"SIMULATED {kind}",
        "type": kind,
        "hbr_m": _OTHER_TYPES[kind][1],
        "obs_used": round(8 + random.lognormal(3.4, 0.9)),
        "weighted_rms": round(random.lognormal(0, 0.15), 3),
    }


def _series(
    label: str,
    satellite: SimulatedSatellite,
    other: dict[str, Any],
    tca: datetime,
    track: Track,
    ephemeris_name: str | None = None,
) -> list[Cdm]:
    tca_shift_s = track.tca_shift_s.round(3)
    axes = satellite.rtn_axes(tca.timestamp() + tca_shift_s)
    ours_m = satellite.orbit_radius_m * axes[:, 0]
    position_km = (np.stack([ours_m, ours_m + np.vecmat(track.miss_m, axes)], axis=1) / 1e3).round(6)
    velocity_m_s = np.stack([satellite.speed_m_s * axes[:, 1], np.vecmat(track.other_velocity_m_s, axes)], axis=1)
    velocity_km_s = (velocity_m_s / 1e3).round(9)
    our_covariance_m2 = np.multiply.outer(1 + track.days_to_tca, np.diag(_OUR_SIGMAS_M**2))
    covariance_m2 = np.stack([our_covariance_m2, track.other_covariance_m2], axis=1).round(3)
    speeds_m_s = np.linalg.norm(velocity_m_s[0], axis=1)
    terms = [
        lower_triangle(whole_covariance(covariance_m2[:, side], satellite.orbit_radius_m, speed_m_s, track.days_to_tca))
        for side, speed_m_s in enumerate(speeds_m_s)
    ]

    encounter = find_encounter(position_km * 1e3, velocity_km_s * 1e3, covariance_m2)
    hbr_m = np.full(len(axes), satellite.radius_m + other["hbr_m"])
    pc = collision_probability(encounter.plane_miss_m, encounter.plane_sigma_m, hbr_m)

    def body(update: int, side: int, fields: dict[str, Any]) -> CdmObject:
        return CdmObject(
            frame="EME2000",
            position_km=position_km[update, side].tolist(),
            velocity_km_s=velocity_km_s[update, side].tolist(),
            covariance_m2=terms[side][update, :6].tolist(),
            velocity_covariance=terms[side][update, 6:].tolist(),
            **fields,
        )

    ours = {"id": satellite.id, "name": satellite.name, "type": "PAYLOAD", "hbr_m": satellite.radius_m}
    ours |= {"ephemeris_name": ephemeris_name, "manoeuvrable": True, "operator": "SIMULATED OPERATOR"}
    return [
        Cdm(
            message_id=f"{label}_{update:02}",
            originator=ORIGINATOR,
            message_for=satellite.name,
            created_at=(tca - timedelta(days=days)).replace(microsecond=0),
            tca=tca + timedelta(seconds=tca_shift_s[update]),
            miss_distance_m=round(float(np.linalg.norm(encounter.miss_rtn_m[update])), 1),
            relative_speed_m_s=round(encounter.relative_speed_m_s[update], 1),
            relative_position_m=encounter.miss_rtn_m[update].round(1).tolist(),
            pc=float(f"{pc[update]:.6e}"),
            simulated=True,
            object1=body(update, 0, ours),
            object2=body(update, 1, other | {"obs_used": other["obs_used"] + update // 3}),
        )
        for update, days in enumerate(track.days_to_tca.tolist())
    ]
