from datetime import timedelta

import pytest

from db import outbox
from services.alerting.deliver import send_test
from tests.support.cdms import CRITICAL, HIGH, LOW, TCA, kvn
from tests.support.pagers import Jira, Opsgenie, PagerDuty, running_pager

pytestmark = pytest.mark.parametrize("database", ["sqlite"], indirect=True)

either_pager = pytest.mark.parametrize("pager", [PagerDuty, Opsgenie], indirect=True)


@pytest.fixture
def pager(request, desk, monkeypatch):
    with running_pager(getattr(request, "param", PagerDuty), monkeypatch) as pager:
        desk.configure(f"notify = '{pager.url}'")
        yield pager


@pytest.mark.parametrize("pager", [PagerDuty, Opsgenie, Jira], indirect=True)
def test_an_alert_and_its_reminders_are_one_incident_that_the_all_clear_resolves(desk, pager):
    desk.get(1.8, CRITICAL).wait(hours=2.1)
    assert "CRITICAL (reminder)" in str(pager.received)
    assert [incident.priority for incident in pager.open] == [1]
    desk.get(1.5, LOW).get(1.2, LOW)
    assert [incident.is_open for incident in pager.incidents] == [False]


@either_pager
def test_each_event_of_a_burst_has_its_own_incident_and_the_criticals_come_first(desk, pager):
    next_pass = kvn(1, HIGH, TCA + timedelta(hours=2))
    desk.at(1).take(kvn(1, None, second="2"), kvn(1, HIGH), next_pass, kvn(1, CRITICAL, second="3"))
    assert [incident.priority for incident in pager.open] == [1, 2, 2, 3]


@either_pager
def test_a_rise_to_critical_wakes_whoever_acknowledged_the_incident_on_the_pager(desk, pager):
    desk.get(1.8, HIGH)
    pager.open[0].is_acknowledged = True
    desk.get(1.5, CRITICAL)
    (incident,) = pager.open
    assert (incident.priority, incident.is_acknowledged, "CRITICAL" in incident.title) == (1, False, True)
    assert {item.key for item in pager.incidents} == {incident.key}


def test_a_pager_for_criticals_is_resolved_when_the_event_clears_by_way_of_high(desk, pager):
    desk.configure(f"[routes.pager]\nurl = '{pager.url}'\nmin_level = 'critical'")
    desk.get(1.9, CRITICAL).get(1.7, HIGH).get(1.5, HIGH)
    assert (desk.alerts()[-1][0], len(pager.open)) == ("high", 1)
    desk.get(1.3, LOW).get(1.1, LOW)
    assert [incident.is_open for incident in pager.incidents] == [False]


def test_a_burn_that_works_resolves_the_incident_and_only_one_that_fails_opens_it_again(desk, pager):
    desk.get(1.9, CRITICAL).decide("planned")
    desk.get(1.7, LOW, ephemeris="SAT_oper.oem")
    assert (desk.alerts()[-1], pager.open) == (("critical", "mitigated"), [])
    desk.get(1.6, HIGH).get(1.5, HIGH)
    assert (desk.alerts()[-1], pager.open) == (("high", "downgrade"), [])
    desk.get(1.3, CRITICAL, ephemeris="SAT_oper.oem")
    assert [incident.priority for incident in pager.open] == [1]


def test_the_incident_of_an_event_that_was_merged_ends_with_its_survivors(desk, pager):
    later, between = TCA + timedelta(minutes=20), TCA + timedelta(minutes=10)
    desk.at(1.8).take(kvn(1.9, CRITICAL), kvn(1.9, CRITICAL, later))
    assert len(pager.open) == 2
    desk.at(1).take(kvn(1.5, LOW, between), kvn(1.2, LOW, between))
    assert (desk.alerts()[-1][0], pager.open) == ("low", [])


def test_an_event_that_cleared_while_the_pager_was_down_wakes_nobody(desk, pager):
    pager.status = 503
    desk.get(1.9, CRITICAL).get(1.5, LOW).get(1.2, LOW)
    pager.status = 200
    assert desk.wait(minutes=5).deliver().waiting == 0
    assert (len(pager.received), pager.incidents) == (1, [])


@either_pager
def test_each_health_alarm_is_an_incident_that_its_recovery_resolves(desk, pager):
    def tell(*messages):
        with desk.engine.begin() as connection:
            outbox.queue(connection, [outbox.Message(id_, id_.split("-")[0], text=id_) for id_ in messages], desk.now)
        desk.wait(minutes=1)

    tell("alarm-feed-A/B-1", "alarm-quarantine-1")
    tell("alarm-quarantine-2")
    assert [incident.priority for incident in pager.incidents] == [2, 2]
    tell("recovery-feed-A/B-3")
    assert [incident.is_open for incident in pager.incidents] == [False, True]


@either_pager
def test_every_test_message_reaches_the_pager(desk, pager):
    assert send_test(desk.settings) == send_test(desk.settings) == {"(all)": None}
    assert [(incident.title, incident.priority) for incident in pager.open] == [("cdmwatch test", 5)] * 2


@either_pager
def test_a_priority_in_the_url_wins(desk, pager):
    desk.configure(f"notify = '{pager.url}?severity=warning&priority=3'")
    desk.get(1.8, CRITICAL)
    assert [incident.priority for incident in pager.open] == [3]
