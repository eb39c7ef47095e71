"""Where the real ESA and NASA files are. They are other people's, so they are not in the repository."""

import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("CDMWATCH_TEST_DATA", REPOSITORY.parent / "shared" / "data"))
CDMS = DATA / "cdms"
ESA_EXTRACT = DATA / "kelvins" / "train_data.csv"
ESA_FINAL_CDMS = DATA / "kelvins" / "final_cdms.csv"
NASA_HISTORIES = DATA / "nasa_history" / "updates.csv"

needs_real_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="the real ESA and NASA files are not here; set CDMWATCH_TEST_DATA to their folder"
)
