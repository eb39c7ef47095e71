"""Gives CDMs the columns that are stored, under the fleet in force."""

from collections.abc import Sequence
from datetime import datetime

import pandas as pd

from cdmcore.cdm.record import Cdm
from cdmcore.fleet import Fleet
from cdmcore.risk.describe import describe
from cdmcore.triage.candidates import name_candidates
from cdmcore.triage.dating import flag_misdated


def describe_for_fleet(cdms: Sequence[Cdm], fleet: Fleet, received_at: "pd.Series | datetime") -> pd.DataFrame:
    described = describe(cdms, fleet.satellites, policy=fleet.policy)
    return flag_misdated(name_candidates(described, fleet.candidate_pattern), received_at)
