"""How many alerts the rules raise on NASA's real conjunction histories."""

from datetime import UTC, datetime, timedelta

import pandas as pd

from benchmarks.measuring import Bench, print_table
from cdmcore.cdm.columns import RISK_FLOOR
from services.learning.replay import replay_files
from tests.support.real_data import DATA


def run(bench: Bench) -> None:
    updates = pd.read_csv(DATA / "nasa_history" / "updates.csv", parse_dates=["created_at", "tca"])
    home = bench.new_home(on_postgresql=False)
    # The table writes a Pc under 1e-30 as 0. In a CDM with no states, that would be a zero that can't be checked.
    columns = {
        "MESSAGE_ID": updates.index,
        "ORIGINATOR": "NASA",
        "CREATION_DATE": updates["created_at"],
        "TCA": updates["tca"],
        "COLLISION_PROBABILITY": updates["pc_10m"].clip(lower=10**RISK_FLOOR),
        "SAT1_OBJECT_DESIGNATOR": updates["satellite_id"],
        "SAT2_OBJECT_DESIGNATOR": updates["other_id"],
    }
    pd.DataFrame(columns).to_csv(path := home.folder / "histories.csv", index=False)
    card = replay_files(home.settings, [path], datetime.now(UTC))[0].scorecards["cdmwatch"]

    by_satellite = updates.groupby("satellite_id")
    weeks = ((by_satellite["tca"].max() - by_satellite["created_at"].min()) / timedelta(weeks=1)).sum()
    counts = card.alerts_by_reason | {"All": card.alerts}
    print_table(
        ("Reason", "Alerts", f"Per satellite-week, of {weeks:.0f}"),
        ((reason, count, f"{count / weeks:.3f}") for reason, count in counts.items()),
    )
    print(
        f"All-clears reversed: {card.all_clears_reversed}. Criticals standing at TCA: {card.criticals_standing_at_tca}."
    )
