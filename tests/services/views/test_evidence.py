"""What the view of an event says of its Pc and its objects, as `show` lays it out."""

import pytest

from cdmcore.formats.writing import to_kvn
from cdmwatch.cli.event_text import print_event
from services.planning.plans import plan_or_reason
from services.views.reading import view_event
from tests.support.cdms import CRITICAL, TCA, before, kvn
from tests.support.records import conjunction, mirrored, passing

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


def shown(desk, capsys, with_burns=False):
    view = view_event(desk.engine, desk.settings, 1, desk.now)
    print_event(view, desk.now, plan_or_reason(desk.engine, view, desk.now) if with_burns else None)
    return " ".join(capsys.readouterr().out.split())


@on_sqlite
def test_a_level_that_comes_from_the_3d_pc_says_so_and_why_the_maximum_is_lower(desk, capsys):
    cdm = passing((0, 0.1, 0), (-95, 0, 0), (10, 60, 12), hbr_m=60, tca=TCA, created_at=before(1))
    desk.at(0.8).take(to_kvn(cdm))
    text = shown(desk, capsys)
    assert desk.story()["pc_source"] == "3d"
    assert "The level goes by our 3D Pc" in text
    assert "our 2D 4.7e-3 and our 3D 1.9e-1, so it is our 3D. The provider gave none." in text
    assert "* Max Pc is that of our 2D Pc" in text


@on_sqlite
def test_a_3d_pc_far_under_the_providers_is_told_and_lowers_nothing(desk, capsys):
    desk.at(0.8).take(to_kvn(conjunction(200, pc=CRITICAL)))
    assert (desk.story()["level"], desk.story()["pc_source"]) == ("critical", "reported")
    text = shown(desk, capsys, with_burns=True)
    assert "Our 3D Pc, on curved orbits, is far lower" in text
    assert "The provider's Pc, 1.0e-3, is well over ours" in text


@on_sqlite
def test_a_pc_just_under_a_threshold_is_never_shown_as_reaching_it(desk, capsys):
    desk.configure("[policy]\ncritical_pc = 4.4e-4")
    desk.at(0.8).take(kvn(1, 4.37e-4))
    text = shown(desk, capsys)
    assert text.startswith("HIGH")
    assert "Pc 4.37e-4" in text
    assert "4.4e-4" not in text


def test_the_objects_are_the_leading_cdms_with_contacts_from_any_series(desk, capsys):
    other = {"manoeuvrable": False, "operator": "[red]ACME", "phone": "+1 555 0100", "email": "+1 555 0100"}
    desk.at(0.8).take(kvn(1, CRITICAL, first="101", second="202"), to_kvn(conjunction(900, other=other)))
    ours, theirs = desk.story()["objects"]
    assert (ours["role"], ours["object_id"], theirs["manoeuvrable"], theirs["sigma_r_m"]) == (
        "satellite",
        "101",
        False,
        None,
    )
    assert "Operator not given [red]ACME Contacts not given +1 555 0100 Orbit" in shown(desk, capsys)


@on_sqlite
def test_a_miss_that_moves_by_over_three_sigmas_within_a_series_is_flagged(desk):
    payload = {"type": "PAYLOAD"}  # so that a mirrored copy is described from the other side
    heights_m = {5: 500, 4: 600, 3: 760}  # the combined radial sigma is 42 m
    cdms = [conjunction(height_m, other=payload, created_at=before(days)) for days, height_m in heights_m.items()]
    copy = mirrored(conjunction(760, other=payload, created_at=before(2.5)))
    elsewhere = conjunction(2000, other=payload, created_at=before(2.2), originator="SECOND")
    desk.at(2).take(*map(to_kvn, [*cdms, copy, elsewhere]))
    assert ["miss_jumped" in cdm["flags"] for cdm in desk.story()["cdms"]] == [False, False, True, False, False]
