from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cdmcore.errors import InputError
from cdmcore.formats.writing import to_kvn
from cdmcore.orbits.frames import EARTH_ROTATION_RAD_S
from services.planning.plans import least_burn_at_deadline, plan_burns
from services.planning.results import Burn, NoPlanError, Outcome
from services.planning.wording import MUST_BE_SCREENED, burn_text
from services.views.reading import view_event
from tests.support.cdms import CRITICAL, before, kvn, write
from tests.support.command import cdmwatch, cdmwatch_json
from tests.support.records import conjunction, mirrored

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


def earth_fixed(cdm):
    """The same pass as a provider would give it in ITRF, whose axes point wherever the Earth has turned them."""
    turn = Rotation.from_euler("z", 2).as_matrix()

    def fixed(body):
        velocity = body.velocity_km_s - np.cross([0, 0, EARTH_ROTATION_RAD_S], body.position_km)
        state = {"position_km": (turn @ body.position_km).tolist(), "velocity_km_s": (turn @ velocity).tolist()}
        return body.model_copy(update=state | {"frame": "ITRF"})

    return cdm.model_copy(update={"object1": fixed(cdm.object1), "object2": fixed(cdm.object2)})


def take(desk, *cdms, days=0.8):
    for cdm in cdms:
        desk.at(days).load(cdm if isinstance(cdm, str) else to_kvn(cdm))
    desk.assess()


def view(desk):
    return view_event(desk.engine, desk.settings, 1, desk.now)


def plan(desk, **options):
    return plan_burns(desk.engine, view(desk), desk.now, **options)


@on_sqlite
def test_there_is_a_least_burn_for_each_half_orbit_and_waiting_costs(desk):
    take(desk, conjunction())
    found = plan(desk)
    assert sorted(option.orbits_before_tca for option in found.options) == [half / 2 for half in range(1, 24)]
    assert all(5e-7 < option.pc < 1e-6 and option.others == [] for option in found.options)
    sizes = [abs(option.dv_mm_s) for option in found.options]
    assert sizes == sorted(sizes)
    now, deadline, last = found.waiting
    assert abs(now.dv_mm_s) == sizes[0] < abs(deadline.dv_mm_s) < abs(last.dv_mm_s)
    assert before(0.5) == found.decide_by <= deadline.burn_at < before(0.43)
    assert least_burn_at_deadline(desk.engine, view(desk), desk.now) == Burn(deadline.burn_at, deadline.dv_mm_s)
    assert MUST_BE_SCREENED in found.notes

    best = found.options[0]
    assert plan(desk, burn=Burn(best.burn_at, best.dv_mm_s)).options[0].pc == pytest.approx(best.pc, rel=1e-6)
    assert plan(desk, burn=Burn(best.burn_at, best.dv_mm_s), burn_error=0).options[0].pc < best.pc
    assert np.array(found.map.pc)[:, 10] == pytest.approx(found.pc, rel=1e-6)


def test_every_other_open_event_is_checked_in_its_own_axes_and_one_made_worse_says_so(desk):
    desk.configure("[satellites.101]\n[satellites.505]")
    below = conjunction(-270, "303")  # low, until a burn against the velocity drops the satellite onto it
    ours_second = conjunction(-270, "505", other={"type": "PAYLOAD"})
    take(
        desk,
        conjunction(),
        below,
        earth_fixed(conjunction(-270, "404")),
        mirrored(ours_second),
        conjunction(-270, "606", before(0.4)),
        kvn(1, 1e-9, first="101", second="707"),
        conjunction(-270, "808", ours={"id": "999"}),
    )
    found = plan(desk, map_shape=None)
    last = [option for option in found.options if option.orbits_before_tca == 0.5]
    assert [(option.dv_mm_s > 0, bool(option.made_worse)) for option in last] == [(False, True), (True, False)]
    others = {other.other_id: other for other in last[0].others}
    assert {name: other.worse for name, other in others.items()} == {
        **dict.fromkeys(("303", "404", "505"), True),
        **dict.fromkeys(("606", "707"), False),
    }
    assert others["303"].pc_before < 1e-8 < 1e-6 < others["303"].pc
    assert [others[name].pc for name in ("404", "505")] == pytest.approx([others["303"].pc] * 2, rel=1e-4)
    assert others["606"].pc == others["606"].pc_before  # its TCA comes before the burn
    assert others["707"].pc is None
    assert f"NOT checked, for want of states and covariances: event {others['707'].event_id}." in found.notes


@on_sqlite
def test_a_second_provider_is_checked_and_a_candidate_is_not(desk):
    candidate = conjunction(400, ours={"ephemeris_name": "ALPHA_special.oem"})
    take(desk, conjunction(), conjunction(-270, originator="SECOND"), candidate)
    last = next(option for option in plan(desk, map_shape=None).options if option.orbits_before_tca == 0.5)
    assert last.pc < 1e-6 < last.pc_other_series
    assert plan(desk, burn=Burn(last.burn_at, 110)).options[0].pc_other_series < 1e-12


@on_sqlite
def test_when_the_level_comes_from_a_row_without_states_the_plan_says_whose_figures_it_uses(desk):
    take(desk, conjunction(900), kvn(1, CRITICAL, first="101", second="202", originator="SECOND"))
    found = plan(desk)
    assert (found.outcome, found.options) == (Outcome.NOT_NEEDED, [])
    assert "uses the newest of TEST" in found.notes[0]
    assert "The provider's Pc, 1.0e-3, is well over ours" in found.notes[1]


@on_sqlite
def test_with_under_half_an_orbit_left_the_burn_is_now_or_none_will_do(desk):
    take(desk, conjunction())
    assert [option.burn_at for option in plan(desk.at(0.02)).options] == [desk.now]
    found = plan(desk.at(0.001))
    assert (found.outcome, found.options) == (Outcome.NOT_REACHED, [])
    assert found.summary.startswith("No along-track burn of up to 1 m/s")


@on_sqlite
def test_of_two_of_ours_the_one_that_can_manoeuvre_burns(desk):
    desk.configure("[satellites.101]\nmanoeuvrable = false\n[satellites.202]")
    take(desk, conjunction())
    found = plan(desk, map_shape=None)
    assert found.satellite_id == "202"
    assert next(option.dv_mm_s for option in found.options if option.orbits_before_tca == 0.5) > 0  # it is the higher
    desk.configure("[satellites.101]\nmanoeuvrable = false")
    desk.assess()
    with pytest.raises(NoPlanError, match="ALPHA is not manoeuvrable"):
        plan(desk)


@on_sqlite
def test_what_cannot_be_planned_gets_its_cause(desk):
    take(desk, conjunction())
    for options, cause in [
        ({"burn": Burn(before(0.9), 5)}, "is in the past"),
        ({"burn": Burn(before(-0.1), 5)}, "is not before TCA"),
        ({"burn": Burn(before(0.5), float("nan"))}, "at most 20,000 mm/s"),
        ({"target_pc": 0}, "at least 1e-30"),
        ({"burn_error": 5}, "0.05 for 5%"),
    ]:
        with pytest.raises(InputError, match=cause):
            plan(desk, **options)
    with pytest.raises(NoPlanError, match="event 1 is past"):
        plan(desk.at(-1))


@on_sqlite
def test_no_burn_is_planned_from_states_that_are_known_to_be_wrong(desk):
    take(desk, conjunction(5000, miss_distance_m=100, pc=CRITICAL))
    with pytest.raises(NoPlanError, match="has sound state vectors"):
        plan(desk)


def test_the_command(home):
    tca = datetime.now(UTC).replace(microsecond=0) + timedelta(hours=14)
    cdmwatch("ingest", write(home, to_kvn(conjunction(tca=tca)), kvn(1, CRITICAL, tca)))
    text = cdmwatch("plan", 1).stdout
    assert all(part in text for part in ("Deadline", "no burn |###", "Have the provider screen a burn"))
    (option,) = cdmwatch_json("plan", 1, "--burn-at", tca - timedelta(hours=2), "--dv-mm-s", -40)["options"]
    assert {"burn_at", "dv_mm_s", "pc", "miss_distance_m", "others"} <= set(option)
    assert (option["dv_mm_s"], option["pc"] < 1e-6) == (-40, True)
    assert "no CDM of event 2 has sound state vectors" in cdmwatch("plan", 2, exits=1).stderr
    assert "No along-track burn" in cdmwatch("plan", 1, "--burn-error", 1, "--target-pc", 1e-12, exits=1).stdout


@on_sqlite
@pytest.mark.parametrize("is_broken", [False, True])
def test_a_criticals_message_gives_the_least_burn_at_the_deadline_or_goes_without(desk, hook, monkeypatch, is_broken):
    take(desk, conjunction())
    _, deadline, _ = plan(desk).waiting
    if is_broken:
        monkeypatch.setattr("services.planning.plans.least_each_way", lambda *_: 1 / 0)
    desk.deliver()
    assert hook.titles == ["CRITICAL"]
    assert (f"Least burn: {burn_text(deadline)}" in hook.text) != is_broken
