"""Our geometry against what NASA, Alfano and ESA published."""

import numpy as np
import pandas as pd
import pytest

from cdmcore.formats.files import read_file
from cdmcore.risk.describe import describe
from tests.support.real_data import CDMS, DATA, ESA_FINAL_CDMS, needs_real_data
from tests.support.records import sample

pytestmark = needs_real_data

NASA_TOLERANCE = 1e-5
ALFANO_TOLERANCE = 1e-3  # NASA's own, for these cases
EARTH_GM_KM3_S2 = 398_600.4418


def described(paths, hbr_m=None):
    return describe([message.cdm for path in paths for message in read_file(path)], {}, hbr_m)


def test_pc_agrees_with_every_published_value():
    reference = pd.read_csv(CDMS / "reference_pc.csv")
    assert len(reference) == 53
    for case in reference.itertuples():
        tolerance = ALFANO_TOLERANCE if "Alfano" in case.file else NASA_TOLERANCE
        pc = described([CDMS / case.file], case.hbr_m)["pc_computed"][0]
        assert pc == pytest.approx(case.pc_2d, rel=tolerance, abs=0 if case.pc_2d > 1e-30 else 1e-30), case.file


def test_the_radius_that_nasa_used_is_found_in_its_messages():
    reference = pd.read_csv(CDMS / "reference_pc.csv").query("not file.str.contains('NonPD')")
    assert described(CDMS / name for name in reference["file"])["hbr_m"].tolist() == reference["hbr_m"].tolist()


def reference_3d():
    reference = pd.read_csv(DATA / "reference_3d.csv")
    return reference.assign(path=[next(CDMS.rglob(name)) for name in reference["file"]])


def level(pc):
    return np.digitize(pc, [1e-6, 1e-4])


def test_the_3d_pc_of_real_conjunctions_is_nasas_and_no_level_is_below_the_monte_carlos():
    nasa = reference_3d().query("half_window_s.isna()")
    ours = described(nasa["path"])
    assert len(ours) == 40
    np.testing.assert_allclose(ours["pc_3d"], nasa["nc_3d"], rtol=0.01)
    assert (level(10 ** ours["risk"]) >= level(nasa["pc_monte_carlo"])).all()


def test_the_3d_pc_of_alfanos_cases_is_nasas_over_the_same_time():
    alfano = reference_3d().dropna(subset="half_window_s")
    assert len(alfano) == 11
    for case in alfano.itertuples():
        (message,) = read_file(case.path)
        ours = describe([message.cdm], {}, half_window_s=case.half_window_s)
        assert ours["pc_3d"][0] == pytest.approx(case.nc_3d, rel=0.005), case.file


def test_a_slow_pass_whose_2d_pc_is_nothing_has_nasas_3d_pc():
    ours = described([CDMS / "nasa_samples" / "OmitronTestCase_Test08_3DNc.cdm"], 20).iloc[0]
    assert ours["pc_computed"] < 1e-15
    assert ours["pc_3d"] == pytest.approx(1.927e-5, rel=0.005)
    assert (ours["flags"], ours["needs_review"]) == ("slow_pass", False)


@pytest.mark.parametrize("digits", [0, 4, 6])
def test_with_velocity_terms_missing_or_rounded_no_real_case_is_wrongly_low(digits):
    def damaged(body):
        terms = tuple(float(f"{term:.{digits}g}") for term in body.velocity_covariance) if digits else None
        return body.model_copy(update={"velocity_covariance": terms})

    nasa = reference_3d().query("half_window_s.isna()")
    cdms = [message.cdm for path in nasa["path"] for message in read_file(path)]
    ours = describe(
        [c.model_copy(update={"object1": damaged(c.object1), "object2": damaged(c.object2)}) for c in cdms], {}
    )
    is_off = np.abs(np.log10(ours["pc_3d"] / nasa["nc_3d"])) > 0.1
    assert ours["needs_review"][is_off].mean() > 0.8
    assert ((level(10 ** ours["risk"]) >= level(nasa["pc_monte_carlo"])) | ours["needs_review"]).all()


def test_a_slow_nasa_case_needs_review_if_the_objects_stay_together():
    slow = described(CDMS.glob("nasa_*/*")).query("relative_speed_m_s < 100")
    assert len(slow) == 17
    assert slow["flags"].str.contains("slow_pass").all()
    assert slow["needs_review"][slow["relative_speed_m_s"].between(1e-4, 10)].all()
    assert not slow["needs_review"].all()


def test_in_geostationary_orbit_the_3d_pc_is_the_2d():
    geo = described((CDMS / "geo_event").iterdir()).query("pc_computed > 1e-20")
    assert len(geo) > 25
    np.testing.assert_allclose(geo["pc_3d"], geo["pc_computed"], rtol=0.003)


def as_cdm(row):
    """Rebuild the states from ESA's relative ones, with the satellite's RTN frame as the inertial axes."""

    def body(side, position_km, velocity_km_s):
        r, t, n = (row[f"{side}_sigma_{axis}"] for axis in "rtn")
        tr, nr, nt = (row[f"{side}_{term}"] for term in ("ct_r", "cn_r", "cn_t"))
        return {
            "position_km": position_km.tolist(),
            "velocity_km_s": velocity_km_s.tolist(),
            "covariance_m2": (r * r, tr * t * r, t * t, nr * n * r, nt * n * t, n * n),
        }

    position = np.array([row["t_j2k_sma"], 0, 0])
    velocity = np.array([0, np.sqrt(EARTH_GM_KM3_S2 / row["t_j2k_sma"]), 0])
    miss, relative = (np.array([row[f"relative_{name}_{a}"] for a in "rtn"]) / 1e3 for name in ("position", "velocity"))
    ours, other = body("t", position, velocity), body("c", position + miss, velocity + relative)
    return sample(ours, other, pc=None, hbr_m=(row["t_span"] + row["c_span"]) / 2)


def test_esas_columns_are_reproduced():
    esa = pd.read_csv(ESA_FINAL_CDMS)
    ours = describe([as_cdm(row) for row in esa.to_dict("records")], {})
    ours["risk"] = np.log10(ours["pc_computed"].clip(lower=1e-30))  # ESA's is the 2D Pc

    def share_within(name, tolerance):
        return ((ours[name] - esa[name]).abs() <= tolerance).mean()

    assert share_within("risk", 0.02) >= 0.9
    assert share_within("max_risk_estimate", 0.02) >= 0.9
    assert share_within("max_risk_scaling", 0.01 * esa["max_risk_scaling"]) >= 0.9
    np.testing.assert_allclose(ours["mahalanobis_distance"], esa["mahalanobis_distance"], rtol=0.006)
    np.testing.assert_allclose(ours["other_covariance_det_m6"], esa["c_position_covariance_det"], rtol=0.0003)
