"""The command that shows the whole product on made-up data."""

import shlex
from datetime import UTC, datetime

from cdmwatch.cli.output import remark

NEXT_STEPS = """
The briefing, with each event's charts and reasons:
  {briefing}

To see these runs in the Prefect UI, at http://127.0.0.1:4200:
  {serve}

To load your own CDMs (files, folders or zip archives), in your own home:
  cdmwatch ingest PATH && cdmwatch assess && cdmwatch events

Your own settings and data were not touched. You may delete the demo's folder."""


def demo() -> None:
    """Run a simulated fleet through the real flows. It uses a scratch home."""
    from deployments.demo import own_variables, run_demo

    # Served with the user's own variables, the demo's home would send its alerts down their routes.
    unset = [word for name in own_variables() if name != "CDMWATCH_HOME" for word in ("-u", name)]
    settings = run_demo(announce=remark)

    from cdmwatch.cli.tables import print_alerts, print_events
    from services.home import open_home
    from services.views.reading import count_open_events, list_alerts, list_events

    engine, now = open_home(settings).engine, datetime.now(UTC)
    worklist = list_events(engine, settings, now)
    print("\nAlerts, all on simulated events\n")
    print_alerts(list_alerts(engine))
    print(f"\nWorklist: {len(worklist)} of {count_open_events(engine)} simulated events need attention\n")
    print_events(worklist, now)
    serve = f"CDMWATCH_HOME={shlex.quote(str(settings.home))} cdmwatch serve"
    if unset:
        serve = f"env {shlex.join(unset)} {serve}"
    print(NEXT_STEPS.format(briefing=(settings.home / "briefing.html").as_uri(), serve=serve))
