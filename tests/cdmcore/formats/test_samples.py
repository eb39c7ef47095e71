"""Made-up files, each with a trait of real ones. The pass has TCA 2031-03-17T18:30:15.25 and a miss of 361.4 m."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from cdmcore.cdm.identity import digest
from cdmcore.risk.describe import describe
from services.assessment.assess import assess
from services.home import open_database
from services.intake.ingest import ingest_files
from services.settings import load_settings
from tests.support.command import cdmwatch_json
from tests.support.real_data import DATA, needs_real_data
from tests.support.records import read, read_whole

SAMPLES = Path(__file__).with_name("samples")
TCA = datetime(2031, 3, 17, 18, 30, 15, 250000, tzinfo=UTC)


def cdms_in(name):
    return read_whole((SAMPLES / name).read_bytes())


@pytest.mark.parametrize(
    ("name", "pcs"),
    [
        ("mail_body_and_attachment.eml", [1e-8, 1.2e-4]),
        ("mail_attachment.eml", [1.2e-4]),
        ("mail_quoted.txt", [1.2e-4]),
        ("summary_above.kvn", [1.2e-4]),
        ("cp1252_nbsp.kvn", [1.2e-4]),
        ("xml_inside_json.json", [None]),
    ],
)
def test_each_cdm_is_found_and_nothing_else(name, pcs):
    assert [(cdm.tca, cdm.miss_distance_m, cdm.pc) for cdm in cdms_in(name)] == [(TCA, 361.4, pc) for pc in pcs]


@pytest.mark.parametrize("name", ["effective_hbr.kvn", "reference_frame.json"])
def test_the_radius_and_frame_that_make_a_pass_critical_are_read(name):
    described = describe(cdms_in(name), {}).iloc[0]
    assert (described["hbr_m"], described["pc_computed"]) == (20, pytest.approx(4.0864e-4, rel=1e-4))


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("excel_us_mixed.csv", [("03-11 06:10", "03-14 18:30"), ("03-13 06:10", "03-14 18:30")]),
        ("excel_mac.csv", [("03-14 06:10", "03-17 18:30"), ("03-15 06:10", "03-17 18:30")]),
        ("st.xlsx", [("03-14 06:10", "03-17 18:30"), ("03-15 06:10", "03-17 18:30")]),
    ],
)
def test_a_spreadsheets_dates_are_read(name, times):
    cdms = cdms_in(name)
    assert [(f"{cdm.created_at:%m-%d %H:%M}", f"{cdm.tca:%m-%d %H:%M}") for cdm in cdms] == times
    assert {(cdm.tca.year, cdm.pc, cdm.object2.id) for cdm in cdms} == {(2031, 1.2e-4, "91002")}


def test_a_fraction_of_a_second_in_its_own_key_makes_the_same_cdm():
    (flat,), (kvn,) = cdms_in("fraction/same.json"), cdms_in("fraction/same.kvn")
    assert (flat.tca, digest(flat)) == (TCA, digest(kvn))


def test_xml_is_read_in_the_encoding_that_it_declares_unless_it_was_saved_again():
    content = (SAMPLES / "latin1.xml").read_bytes()
    for saved in (content, content.decode("latin-1").encode()):
        assert read_whole(saved)[0].object1.name == "DÉMOSAT"


def test_a_socrates_report_is_refused_by_name():
    (refusal,) = read((SAMPLES / "socrates.csv").read_bytes())
    assert "SOCRATES" in refusal.cause


def test_two_catalogues_make_one_event_with_our_radius(home):
    (home / "settings.toml").write_text((SAMPLES / "two_catalogues.settings.toml").read_text())
    settings, now = load_settings(), datetime(2031, 3, 16, tzinfo=UTC)
    engine = open_database(settings)
    load = ingest_files(engine, settings, sorted((SAMPLES / "two_catalogues").iterdir()), now)
    assess(engine, settings, now)
    with engine.connect() as connection:
        stored = connection.exec_driver_sql("SELECT series, hbr_m, pc_computed FROM cdms").all()
    engine.dispose()

    assert (load.cdms_added, load.events_added, len({series for series, _, _ in stored})) == (2, 1, 2)
    assert [row[1:] for row in stored] == [(12, pytest.approx(1.3116e-4, rel=1e-4))] * 2
    assert [event["level"] for event in cdmwatch_json("events")] == ["critical"]


@needs_real_data
@pytest.mark.parametrize("name", ["tracss_nested.json", "tracss_flat.xml"])
def test_tracss_shapes_give_the_published_pc_and_ours(name):
    (cdm,) = read_whole((DATA / "failing" / name).read_bytes())
    described = describe([cdm], {}).iloc[0]
    assert (cdm.pc, cdm.object2.operator, cdm.object2.velocity_covariance[0]) == (
        4.450713e-3,
        "SpaceX",
        31.55505053547703,
    )
    assert (described["hbr_m"], described["pc_computed"]) == (10, pytest.approx(3.4965e-3, rel=1e-4))


def test_a_badly_broken_covariance_needs_review():
    described = describe(cdms_in("broken_covariance.kvn"), {}).iloc[0]
    assert (described["needs_review"], "broken_covariance" in described["flags"]) == (True, True)
