"""Fetches from the providers, and triages what is new in the same run."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from prefect import Flow, flow

from flows.runs import alarm_on_timeout, current_run, reported, step, tell
from flows.steps import follow_triage, triage
from services.intake import spacetrack, tracss
from services.intake.providers import Provider, ProviderError
from services.jobs import job
from services.phrases import counted


@flow(name="spacetrack", timeout_seconds=3600, on_failure=[alarm_on_timeout])
@reported
def spacetrack_flow(follow_up: bool = True) -> None:
    """Fetch new CDMs from Space-Track, and the updates of alerted events. Does nothing until credentials are set.

    Args:
        follow_up: Also send the alerts, forecast, and draw the briefing.
    """
    _fetch_and_triage(spacetrack.PROVIDER, follow_up)


@flow(name="tracss", timeout_seconds=3600, on_failure=[alarm_on_timeout])
@reported
def tracss_flow(follow_up: bool = True) -> None:
    """Fetch new CDMs from TraCSS. Does nothing until credentials are set.

    Args:
        follow_up: Also send the alerts, forecast, and draw the briefing.
    """
    _fetch_and_triage(tracss.PROVIDER, follow_up)


PROVIDER_FLOWS: list[tuple[Provider, Flow[..., Any]]] = [
    (spacetrack.PROVIDER, spacetrack_flow),
    (tracss.PROVIDER, tracss_flow),
]


def _fetch_and_triage(provider: Provider, follow_up: bool) -> None:
    started_at = datetime.now(UTC)
    if fetch_cdms(provider):
        triage()
        if follow_up:
            follow_triage(started_at)


@step("Fetch CDMs", retries=False)  # a poller has pauses of its own, which keep to its site's limits
def fetch_cdms(provider: Provider) -> int:
    """Count the new CDMs."""
    run = current_run.get()
    # A problem must fail the job, for the health alarm, without holding back the CDMs that came before it.
    with suppress(ProviderError), job(provider.name) as (engine, settings):
        polled = provider.poll(engine, settings, datetime.now(UTC))
        if polled.problem:
            run.alarms.append(polled.problem)
            raise ProviderError(polled.problem)
    if polled.queries:
        tell(polled)
        run.outcomes[provider.name] = f"fetched {counted(polled.cdms_added, 'new CDM')} from {provider.title}"
    return polled.cdms_added
