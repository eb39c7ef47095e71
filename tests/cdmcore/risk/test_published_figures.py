"""Our geometry against what NASA, Alfano and ESA published."""

import numpy as np
import pandas as pd
import pytest

from cdmcore.formats.files import read_file
from cdmcore.risk.describe import describe
from tests.support.real_data import CDMS, ESA_FINAL_CDMS, needs_real_data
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


def test_every_slow_nasa_case_needs_review():
    slow = described(CDMS.glob("nasa_*/*")).query("relative_speed_m_s < 100")
    assert len(slow) == 17
    assert slow["needs_review"].all()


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

    def share_within(name, tolerance):
        return ((ours[name] - esa[name]).abs() <= tolerance).mean()

    assert share_within("risk", 0.02) >= 0.9
    assert share_within("max_risk_estimate", 0.02) >= 0.9
    assert share_within("max_risk_scaling", 0.01 * esa["max_risk_scaling"]) >= 0.9
    np.testing.assert_allclose(ours["mahalanobis_distance"], esa["mahalanobis_distance"], rtol=0.006)
    np.testing.assert_allclose(ours["other_covariance_det_m6"], esa["c_position_covariance_det"], rtol=0.0003)
