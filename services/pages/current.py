"""Keeps a current copy of the briefing in the home folder."""

from datetime import datetime, timedelta

from sqlalchemy import Engine

from db.dialect import exclusively
from services.settings import Settings

LONGEST_AGE = timedelta(minutes=15)  # time left and data age move on even when nothing arrives


def refresh_briefing(engine: Engine, settings: Settings, now: datetime, changed: bool) -> bool:
    """Write the briefing if events have changed or it has aged; say whether it was written."""
    path, outdated = settings.home / "briefing.html", settings.home / ".briefing-outdated"
    if changed:
        outdated.touch()  # stays for the next run if another is drawing right now
    is_fresh = path.exists() and now.timestamp() - path.stat().st_mtime < LONGEST_AGE.total_seconds()
    if is_fresh and not outdated.exists():
        return False
    with exclusively(engine, f"briefing {path}") as alone:
        if alone:
            from services.pages.briefing import write_briefing  # most runs don't need its imports

            outdated.unlink(missing_ok=True)
            write_briefing(engine, settings, now, path)
        return alone
