"""What a day's work costs on PostgreSQL with 100,000 CDMs stored, and with a million."""

import re
from datetime import UTC, datetime, timedelta

from sqlalchemy import Engine, func, insert, select

from benchmarks.inputs import write_cdm_files
from benchmarks.loading import stored_bytes
from benchmarks.measuring import Bench, Home, best_seconds, print_growth
from cdmcore.triage.status import Action
from db import tables
from db.search import Search
from services.alerting.deliver import deliver
from services.assessment.assess import assess
from services.decisions.log import Decision, decide
from services.health.checks import check_health
from services.health.metrics import metrics_text
from services.intake.ingest import ingest_files
from services.planning.plans import plan_or_reason
from services.views.handover import view_handover
from services.views.reading import list_alerts, list_events, view_event
from services.views.satellites import list_satellites
from services.views.search import find_events

PAST_CDMS, LIVE_CDMS, BATCH_CDMS = 95_000, 5_000, 1_000
REPEATS, QUICK_REPEATS = 5, 100
ID_STEP = 10_000_000
ID_COLUMN = re.compile(r"event_id|alert_id|(\w+_)?cdm_id")


def run(bench: Bench) -> None:
    now, home = datetime.now(UTC), bench.new_home()
    past = write_cdm_files(home.folder / "past", PAST_CDMS, now - timedelta(10), now - timedelta(10.5))
    live = write_cdm_files(home.folder / "live", LIVE_CDMS, now + timedelta(1), now, first_event=PAST_CDMS)
    load = home.run("ingest", past, live)
    print(f"Loading 100,000 files took {load.seconds:.0f} s and {load.peak_mb:,.0f} MB at its peak.")
    print(f"Assessing them took {home.run('assess').seconds:.0f} s.\n")

    small = _measure(home, now, first_batch=0)
    multiply_history(home.engine(), times=10)
    large = _measure(home, now, first_batch=REPEATS)
    print_growth(("100,000 CDMs", "1,000,000 CDMs"), small, large)
    with home.engine().connect() as connection:
        count = connection.scalar(select(func.count()).select_from(tables.intake.cdms))
    print(f"{count:,} CDMs, with their forecasts and alerts, take {stored_bytes(home) / count:,.0f} bytes each.")


def _measure(home: Home, now: datetime, first_batch: int) -> dict[str, float]:
    """Time the services themselves, as a command's start-up would hide any growth."""
    engine, settings = home.engine(), home.settings
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("VACUUM ANALYZE")  # as autovacuum would have by now
        connection.exec_driver_sql("CHECKPOINT")
    urgent = view_event(engine, settings, list_events(engine, settings, now)[0].event_id, now)
    note = Decision(Action.NOTE, "ana", "Seen")
    seconds = {
        "The worklist": best_seconds(lambda: list_events(engine, settings, now), QUICK_REPEATS),
        "One event's history": best_seconds(lambda: view_event(engine, settings, 77, now), QUICK_REPEATS),
        "The newest 50 alerts": best_seconds(lambda: list_alerts(engine, last=50), QUICK_REPEATS),
        "An assessment with nothing due": best_seconds(lambda: assess(engine, settings, now), QUICK_REPEATS),
        "A delivery with nothing due": best_seconds(lambda: deliver(engine, settings, now), QUICK_REPEATS),
        "The health checks": best_seconds(lambda: check_health(engine, settings, now), QUICK_REPEATS),
        "The metrics": best_seconds(lambda: metrics_text(engine, settings, now), REPEATS),
        "A note": best_seconds(lambda: decide(engine, settings, urgent.event_id, note, now), REPEATS),
        "A plan": best_seconds(lambda: plan_or_reason(engine, urgent, now), REPEATS),
        "The console's search": best_seconds(lambda: find_events(engine, settings, now, Search(text="deb")), REPEATS),
        "The handover": best_seconds(lambda: view_handover(engine, settings, now, 8), REPEATS),
        "The list of satellites": best_seconds(lambda: list_satellites(engine), REPEATS),
    }
    loads, assessments = [], []
    for batch in range(first_batch, first_batch + REPEATS):
        # Past events, so that the worklist is the same at both sizes.
        tca, first_event = now - timedelta(1), 200_000 + batch * BATCH_CDMS
        folder = write_cdm_files(home.folder / str(batch), BATCH_CDMS, tca, tca - timedelta(0.5), first_event)
        loads.append(best_seconds(lambda folder=folder: ingest_files(engine, settings, folder.iterdir(), now), 1))
        assessments.append(best_seconds(lambda: assess(engine, settings, now), 1))
    return {"Loading 1,000 more": min(loads), "Assessing them": min(assessments), **seconds}


def multiply_history(engine: Engine, times: int, with_texts: bool = True) -> None:
    """Copy the past events in SQL, whole and under new ids, which is far quicker than loading them."""
    events, cdms = tables.assessment.events, tables.intake.cdms
    past_events = select(events.c.event_id).where(events.c.archived, events.c.event_id < ID_STEP)
    past_cdms = select(cdms.c.cdm_id).where(cdms.c.event_id.in_(past_events))
    for copy in range(1, times):
        with engine.begin() as connection:
            for table in (
                events,
                cdms,
                *([tables.intake.cdm_texts] if with_texts else []),
                tables.assessment.series,
                tables.assessment.forecasts,
                tables.assessment.votes,
                tables.assessment.alerts,
            ):
                changed = {key.name: key + copy * ID_STEP for key in table.c if ID_COLUMN.fullmatch(key.name)}
                if table is events:
                    changed |= {name: table.c[name] + f"-{copy}" for name in ("event_key", "pair")}
                is_past = table.c.event_id.in_(past_events) if "event_id" in table.c else table.c.cdm_id.in_(past_cdms)
                rows = select(*(changed.get(column.name, column) for column in table.c)).where(is_past)
                connection.execute(insert(table).from_select(table.c.keys(), rows))
