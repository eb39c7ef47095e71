"""Describes the CDMs in some files, with no database."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

from cdmcore.formats.files import read_file
from cdmcore.formats.results import KelvinsTable, Message, Refusal
from cdmcore.risk.describe import describe
from cdmcore.risk.outlook import OUTLOOK_COLUMNS, outlook
from cdmcore.triage.levels import LEVEL_NAMES
from cdmcore.triage.stage_one import triage
from services.settings import Settings

BATCH_SIZE = 4000


def inspect_files(
    files: Iterable[Path], settings: Settings, hbr_m: float | None, half_window_s: float | None = None
) -> tuple[pd.DataFrame, list[Refusal]]:
    """Describe every CDM in the files, with the level that it would give by itself and its outlook."""
    refusals: list[Refusal] = []

    def messages() -> Iterator[Message]:
        for item in (item for path in files for item in read_file(path)):
            if isinstance(item, KelvinsTable):
                refusals.append(Refusal(item.source, None, "a Kelvins table holds no messages; use predict", None))
            elif isinstance(item, Refusal):
                refusals.append(item)
            else:
                yield item

    unread, batches = messages(), []
    while batch := list(islice(unread, BATCH_SIZE)):
        described = describe(
            [message.cdm for message in batch], settings.satellites, hbr_m, settings.policy, half_window_s
        )
        described = described.drop(columns=["digest", "states"])
        batches.append(described.assign(source=[message.source for message in batch], line=[m.line for m in batch]))
    if not batches:
        return pd.DataFrame(), refusals
    cdms = pd.concat(batches, ignore_index=True)
    for policy, group in settings.by_policy(cdms):
        cdms.loc[group.index, "level"] = [LEVEL_NAMES[level] for level in triage(group, policy)]
        cdms.loc[group.index, list(OUTLOOK_COLUMNS)] = outlook(group, policy)
    return cdms, refusals
