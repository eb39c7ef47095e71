"""The command that shows the whole product on made-up data."""

import shlex
from datetime import UTC, datetime

from cdmwatch.output import remark

NEXT_STEPS = """
The briefing, with each event's charts and reasons:
  {briefing}

To see these runs in the Prefect UI, at http://127.0.0.1:4200:
  CDMWATCH_HOME={home} cdmwatch serve

To load your own CDMs (files, folders or zip archives), in your own home:
  cdmwatch ingest PATH && cdmwatch assess && cdmwatch events

The demo touched nothing outside its home, which you may delete."""


def demo() -> None:
    """Run a simulated fleet through the real flows, in a scratch home."""
    from deployments.demo import run_demo

    settings = run_demo(announce=remark)

    from cdmwatch.tables import print_alerts, print_events
    from services.database import open_database
    from services.worklist import count_open_events, list_alerts, list_events

    engine, now = open_database(settings), datetime.now(UTC)
    worklist = list_events(engine, settings, now)
    print("\nAlerts, all on simulated events\n")
    print_alerts(list_alerts(engine))
    print(f"\nWorklist: {len(worklist)} of {count_open_events(engine)} simulated events need attention\n")
    print_events(worklist, now)
    print(NEXT_STEPS.format(briefing=(settings.home / "briefing.html").as_uri(), home=shlex.quote(str(settings.home))))
