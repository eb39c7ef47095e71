"""How quickly the everyday commands start, and how every command and view grows with its input."""

import sys
from datetime import UTC, datetime, timedelta

from sqlalchemy import select

from benchmarks.inputs import write_repeated_extract
from benchmarks.measuring import (
    Bench,
    Home,
    best_seconds,
    print_growth,
    print_table,
    ratio_text,
    run_process,
    time_text,
)
from cdmcore.formats.writing import to_kvn
from cdmcore.simulation.events import simulate_events
from db.views import VIEWS
from services.views.reading import list_events
from tests.support.cdms import HIGH, LOW, kvn
from tests.support.real_data import ESA_EXTRACT

SMALL_EVENTS = 500
STARTS = 15
DATABASE_COMMANDS = (
    *("events", "events --all --json", "alerts --json", "show N", "plan N", "status"),
    *("report --out FILE", "report --activity --out FILE", "replay"),
    *("note N seen", "decide N accepted", "ack --all", "mute 1 2 --reason none", "copy-database sqlite:///FILE.db"),
)


def run_startup(bench: Bench) -> None:
    baseline_s = min(run_process([sys.executable, "-c", "import sqlalchemy.orm, typer"]).seconds for _ in range(STARTS))
    rows = []
    for database, on_postgresql in (("SQLite", False), ("PostgreSQL", True)):
        home = _fleet(bench, SMALL_EVENTS, on_postgresql)[0]
        home.run("ingest", ESA_EXTRACT)
        home.run("assess")
        for command in ("--help", "events", "alerts"):
            seconds = min(home.run(command).seconds for _ in range(STARTS))
            rows.append(
                (f"`{command}` on {database}", time_text(seconds), ratio_text(seconds / baseline_s), "2x at most")
            )
    print_table(
        ("Command", "Time", f"Over importing `sqlalchemy.orm` and `typer` ({time_text(baseline_s)})", "Target"), rows
    )


def run_growth(bench: Bench) -> None:
    print_growth(("Small", "Tenfold"), *(_without_database(bench, times) for times in (1, 10)))
    for database, on_postgresql in (("SQLite", False), ("PostgreSQL", True)):
        sizes = (SMALL_EVENTS, 10 * SMALL_EVENTS)
        print_growth(
            (f"{database}, {sizes[0]:,} events", f"{sizes[1]:,} events"),
            *(_with_database(*_fleet(bench, events, on_postgresql)) for events in sizes),
        )


def _fleet(bench: Bench, event_count: int, on_postgresql: bool) -> tuple[Home, dict[str, float]]:
    """Load a simulated month whose last five days are still to come."""
    now, home = datetime.now(UTC), bench.new_home(on_postgresql)
    folder = home.folder / "cdms"
    folder.mkdir()
    for number, cdms in enumerate(simulate_events(event_count, 0, now - timedelta(25), high_share=0.04)):
        if text := "".join(to_kvn(cdm) for cdm in cdms if cdm.created_at <= now):
            (folder / f"{number}.kvn").write_text(text)
    return home, {"`ingest`": home.run("ingest", folder).seconds, "`assess`": home.run("assess").seconds}


def _with_database(home: Home, seconds: dict[str, float]) -> dict[str, float]:
    event_id = list_events(home.engine(), home.settings, datetime.now(UTC))[0].event_id
    for command in DATABASE_COMMANDS:
        words = command.replace("N", str(event_id)).replace("FILE", str(home.folder / "file")).split()
        seconds[f"`{command}`"] = home.run(*words).seconds
    with home.engine().connect() as connection:
        for view in VIEWS:
            seconds[f"All of `{view.name}`"] = best_seconds(lambda view=view: connection.execute(select(view)).all())
    return seconds


def _without_database(bench: Bench, times: int) -> dict[str, float]:
    home = bench.new_home(on_postgresql=False)
    table, folder = write_repeated_extract(home.folder / "events.csv", times), home.folder / "simulated"
    one_event, count = home.folder / "one-event.kvn", 2000 * times
    past_tca = datetime.now(UTC) - timedelta(1)
    one_event.write_text("".join(kvn(7 - 7 * n / count, (HIGH, LOW, LOW)[n % 3], past_tca) for n in range(count)))
    return {
        "`replay` of one event, from 2,000 CDMs": home.run("replay", one_event).seconds,
        "`predict`, from 11,942 events": home.run("predict", table).seconds,
        "`evaluate --seeds 1`, from 11,942 events": home.run("evaluate", table, "--seeds", 1).seconds,
        "`simulate`, from 200 events": home.run("simulate", "--events", 200 * times, "--out", folder).seconds,
        "`inspect --json` of those": home.run("inspect", folder, "--json").seconds,
    }
