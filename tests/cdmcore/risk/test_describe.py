import math
from datetime import timedelta

import numpy as np
import pytest
from scipy.stats import ncx2

from cdmcore.cdm.columns import CDM_COLUMNS
from cdmcore.fleet import Policy, Satellite
from cdmcore.orbits.frames import EARTH_ROTATION_RAD_S, FRAME_BIAS
from cdmcore.risk.describe import describe
from cdmcore.risk.states import States
from tests.support.records import mirrored, sample

NO_RADIUS = {"hbr_m": None, "exclusion_radius_m": None}
NO_STATE = {"position_km": None, "velocity_km_s": None, "covariance_m2": None}
ZEROS = {"covariance_m2": (0,) * 6}
SLOW = {"velocity_km_s": (0, 7.5, 0.02)}
FAR_ABOVE = {"position_km": (7000.9, 0, 0)}
TINY_AREA = NO_RADIUS | {"area_m2": 0.1}


def row(cdm, satellites=None, hbr_m=None):
    return describe([cdm], satellites or {}, hbr_m).iloc[0]


def along_track(sigma_m):
    return {"covariance_m2": (6400, 0, sigma_m**2, 0, 0, 6400)}


def test_a_right_angle_crossing_gives_the_figures_worked_out_on_paper():
    described = row(sample(pc=None))
    expected = {
        "pc_computed": ncx2.cdf(0.05**2, 2, 1),
        "miss_r_m": 100,
        "miss_sigma_t_m": 100,
        "mahalanobis_distance": 1,
        "other_sigma_n_m": 80,
        "other_covariance_det_m6": 80**6,
        "time_to_tca_days": 3.521,
        "max_risk_scaling": 0.5,
        "max_risk_estimate": math.log10(0.05**2 / math.e),
    }
    assert described[list(expected)].to_dict() == pytest.approx(expected, rel=2e-3)


def test_an_empty_batch_has_the_same_columns_and_types():
    assert list(describe([], {})) == list(CDM_COLUMNS)
    assert describe([], {}).dtypes.equals(describe([sample()], {}).dtypes)


@pytest.mark.parametrize(("reported", "risk"), [(0.01, -2), (1e-9, -3.12), (None, -3.12)])
def test_risk_is_the_higher_of_the_reported_pc_and_ours(reported, risk):
    assert row(sample(pc=reported))["risk"] == pytest.approx(risk, abs=0.01)


def test_earth_fixed_and_gcrf_states_give_the_same_encounter():
    cdm = sample(other=along_track(900) | {"position_km": (7000.1, 0.05, 0.05)})

    def fixed(body):
        velocity = body.velocity_km_s - np.cross([0, 0, EARTH_ROTATION_RAD_S], body.position_km)
        return body.model_dump() | {"frame": "ITRF-97", "velocity_km_s": velocity.tolist()}

    in_gcrf = {name: (getattr(cdm.object2, name) @ FRAME_BIAS).tolist() for name in ("position_km", "velocity_km_s")}
    gcrf = cdm.object2.model_dump() | in_gcrf | {"frame": "GCRF"}
    for same in (sample(fixed(cdm.object1), fixed(cdm.object2)), sample(other=gcrf)):
        assert row(same)["pc_computed"] == pytest.approx(row(cdm)["pc_computed"], rel=1e-7)


@pytest.mark.parametrize(
    ("cdm", "satellites", "ours"),
    [
        (sample(message_for="ALPHA"), {"202": Satellite()}, "202"),
        (sample(message_for="bravo deb"), {}, "202"),
        (sample(message_for="BRAVO DEB"), {"101": Satellite(), "202": Satellite()}, "202"),
        (mirrored(sample()), {}, "101"),
        (mirrored(sample(other={"type": "PAYLOAD"})), {}, "202"),
        (mirrored(sample(other={"type": None})), {}, "202"),
    ],
)
def test_ours_is_found_by_the_settings_then_the_addressee_then_the_type(cdm, satellites, ours):
    assert row(cdm, satellites)["satellite_id"] == ours


def test_a_mirrored_copy_is_described_from_our_side():
    cdm = sample(ours={"ephemeris_name": "upload_17"}, other=along_track(900))
    direct, copy = row(cdm), row(mirrored(cdm))
    assert [name for name in CDM_COLUMNS if str(direct[name]) != str(copy[name])] == ["digest", "listed_second"]
    assert direct["series"] == "TEST: 101 ephemeris, 202 catalogue"
    assert direct["satellite_ephemeris"] == "upload_17"


def test_the_digest_follows_the_content_but_not_the_settings():
    renamed = row(sample(), {"101": Satellite(name="Alpha One", radius_m=9)})
    assert renamed["satellite_name"] == "Alpha One"
    assert renamed["digest"] == row(sample())["digest"] == -7331211027720291684  # stored, so it must never change
    assert row(sample(other=along_track(81)))["digest"] != renamed["digest"]


@pytest.mark.parametrize(
    ("cdm", "our_radius_m", "expected"),
    [
        (sample(other={"hbr_m": 3}, hbr_m=50), 7, (10, "settings")),
        (sample(other=NO_RADIUS | {"area_m2": 0.01}), 7, (8, "settings")),
        (sample(hbr_m=12), None, (12, "message")),
        (sample(ours={"exclusion_radius_m": 50}), None, (5, "exclusion volume + object radius")),
        (sample(NO_RADIUS | {"area_m2": 4 * math.pi}, NO_RADIUS | {"area_m2": math.pi}), None, (3, "area")),
        (sample(other=NO_RADIUS), None, (20, "default")),
        (sample({"hbr_m": 60}, NO_RADIUS), None, (61, "default")),
    ],
)
def test_the_hard_body_radius_comes_from_the_first_source_that_has_it(cdm, our_radius_m, expected):
    satellites = {"101": Satellite(radius_m=our_radius_m)}
    assert tuple(row(cdm, satellites)[["hbr_m", "hbr_source"]]) == expected
    assert row(cdm, satellites, hbr_m=2.5)["hbr_m"] == 2.5


@pytest.mark.parametrize(
    ("cdm", "flag", "needs_review"),
    [
        (sample(NO_STATE, NO_STATE, pc=None), "no_pc", True),
        (sample(ZEROS, ZEROS, pc=None), "no_pc", True),
        (sample(other={"position_km": (0, 0, 0)}, pc=None), "no_pc", True),
        (sample(other={"position_km": (7000, 0, 0)}, pc=None), "no_pc", True),
        (sample(other={"frame": "ITRF"}), "unknown_frame", False),
        (sample(ours=ZEROS), "zero_covariance", False),
        (sample(ours=ZEROS, pc=0), "zero_covariance", True),
        (sample(other=along_track(6.4e7), pc=None), "placeholder_covariance", True),
        (sample(other=SLOW, relative_speed_m_s=None), "slow_pass", True),
        (sample(other=along_track(60e3), pc=2e-7), "long_along_track_sigma", True),
        (sample(other=along_track(60e3) | FAR_ABOVE, miss_distance_m=900, pc=None), "long_along_track_sigma", False),
        (sample(other=along_track(5e6), pc=None), "poor_velocity_covariance", True),
        (sample(NO_STATE, NO_STATE, pc=0), "unchecked_zero", True),
        (sample(other={"frame": "UNHEARD OF"}, pc=0), "unchecked_zero", True),
        (sample(emergency=True), "provider_emergency", True),
        (sample(other={"covariance_method": "DEFAULT"}), "default_covariance", True),
        (sample(hbr_m=201), "large_hbr", False),
        (sample(other={"covariance_m2": (100, 500, 100, 0, 0, 100)}), "broken_covariance", True),
        (sample(miss_distance_m=900), "states_disagree", False),
        (sample(miss_distance_m=900, pc=None), "states_disagree", True),
        (sample(other={"covariance_m2": (100, 101, 100, 0, 0, 100)}), "covariance_repaired", False),
        (sample(ours={"weighted_rms": 1.6}), "poor_orbit_fit", False),
        (sample(other={"residuals_accepted_percent": 79}), "poor_orbit_fit", False),
        (
            sample(other={"last_observed_at": sample().created_at - timedelta(4), "sedr_w_kg": 1}),
            "stale_tracking",
            False,
        ),
        (sample(), "diluted", False),
    ],
)
def test_a_doubt_is_flagged_and_only_a_serious_one_needs_review(cdm, flag, needs_review):
    assert flag in row(cdm)["flags"].split(",")
    assert row(cdm)["needs_review"] == needs_review


def test_a_distant_slow_pass_with_ordinary_tracking_has_no_flag():
    other = SLOW | {"position_km": (7000, 40, 0), "weighted_rms": 4.9}
    other |= {"last_observed_at": sample().created_at - timedelta(4)}
    described = row(sample(other=other, miss_distance_m=40_000, relative_speed_m_s=20, pc=0))
    assert (described["flags"], described["needs_review"], described["risk"]) == ("", False, -30)


@pytest.mark.parametrize(
    ("height_km", "changes", "satellites", "policy", "needs_review"),
    [
        (0.3, {}, {}, None, True),  # 7e-8, but 2e-4 at the default radius
        (0.3, {"pc": 0}, {}, None, True),
        (0.3, {"pc": 1e-9}, {}, None, False),
        (0.3, {}, {}, Policy(high_pc=1e-3, critical_pc=1e-2), False),
        (0.3, {}, {"101": Satellite(high_pc=1e-3, critical_pc=1e-2)}, None, False),
        (0.3, {}, {"101": Satellite(radius_m=0.2)}, None, False),
        (0.5, {}, {}, None, False),  # 8e-8 at the default radius
        (0.5, {}, {"101": Satellite(high_pc=1e-8)}, None, True),
    ],
)
def test_a_pc_that_is_low_only_by_a_radius_from_areas_needs_review(
    height_km, changes, satellites, policy, needs_review
):
    other = TINY_AREA | {"position_km": (7000 + height_km, 0, 0)}
    cdm = sample(TINY_AREA, other, **{"pc": None, "miss_distance_m": None} | changes)
    described = describe([cdm], satellites, policy=policy).iloc[0]
    assert described["risk"] < -6
    assert described["needs_review"] == ("high_at_default_hbr" in described["flags"]) == needs_review


def test_a_slightly_broken_covariance_needs_review_if_only_its_repair_makes_the_pc_low():
    ours = {"covariance_m2": (25, 0, 3600, 0, 0, 25)}
    described = row(sample(ours, {"covariance_m2": (-6400, 0, 1e6, 0, 0, 6400)}, pc=None))
    assert described["risk"] < -20
    assert described["needs_review"]
    assert "broken_covariance" in described["flags"]


def test_each_objects_details_and_states_follow_it_whichever_is_listed_first():
    seen_at = sample().created_at - timedelta(1)
    ours = {"manoeuvrable": True, "operator": "ACME", "email": "ops@example.org", "velocity_covariance": range(15)}
    cdm = sample(ours, {"last_observed_at": seen_at, "weighted_rms": 1.2})
    table = describe([cdm, mirrored(cdm), sample(NO_STATE, NO_STATE)], {})
    expected = {
        "satellite_manoeuvrable": True,
        "other_manoeuvrable": None,
        "satellite_operator": "ACME",
        "satellite_email": "ops@example.org",
        "other_last_observed_at": seen_at,
        "other_weighted_rms": 1.2,
        "satellite_type": "PAYLOAD",
        "satellite_sigma_t_m": 60,
        "other_sigma_t_m": 80,
    }
    assert table.loc[:1, list(expected)].to_dict("records") == [expected] * 2
    assert table["states"].tolist() == [table["states"][0]] * 2 + [None]
    stored = np.frombuffer(table["states"][0], "<f8")  # stored, so its layout must never change
    assert stored[:27].tolist() == [7e6, 0, 0, 0, 7500, 0, 3600, 0, 3600, 0, 0, 3600, *range(15)]
    assert States.unpacked([table["states"][0]]).velocity_m_s.tolist() == [[[0, 7500, 0], [0, 0, 7500]]]
