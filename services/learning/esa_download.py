"""Fetches ESA's Kelvins data set (ESA Space Debris Office, doi:10.5281/zenodo.4463683) and unpacks its tables."""

import logging
from pathlib import Path, PurePosixPath

import pooch

from cdmcore.errors import InputError
from cdmcore.formats.archives import unpack
from cdmcore.formats.results import Refusal

ESA_URL = "https://zenodo.org/records/4463683/files/Collision%20Avoidance%20Challenge%20-%20Dataset.zip"
ESA_SHA256 = "df1500146705305006ea506eeccc97f5c2e9593928d6650c503c4f5b5529d0bb"
ARCHIVE_NAME = "dataset.zip"
TRAINING_FILE = "train_data.csv"
TEST_FILE = "test_data.csv"
TEST_LABELS_FILE = "test_data_private.csv"
TIMEOUT_S = 60


def download_esa(folder: Path, url: str = ESA_URL, sha256: str = ESA_SHA256) -> dict[str, Path]:
    """Download the archive unless the folder has it, check its hash, and give its tables by name."""
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        downloader = pooch.HTTPDownloader(timeout=TIMEOUT_S)
        archive = Path(pooch.retrieve(url, f"sha256:{sha256}", ARCHIVE_NAME, folder, downloader=downloader))
    except OSError as error:  # the errors of `requests` are of this kind
        advice = f"You can also fetch it another way, save it as {folder / ARCHIVE_NAME} and run this again"
        raise InputError(f"the download failed: {error}. {advice}") from None
    except ValueError as error:
        raise InputError(f"nothing was loaded: {error}") from None

    tables = {}
    for member in unpack(str(archive), lambda: archive.open("rb")):
        # Only the tables named below are needed, so another member may be unreadable.
        if isinstance(member, Refusal):
            continue
        source, content = member
        if (name := PurePosixPath(source).name) in (TRAINING_FILE, TEST_FILE, TEST_LABELS_FILE):
            tables[name] = folder / name
            tables[name].write_bytes(content.getbuffer())
    if TRAINING_FILE not in tables:
        raise InputError(f"{archive}: it holds no readable {TRAINING_FILE}")
    return tables
