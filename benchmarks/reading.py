"""Reading and validating real CDM files, beside the peer parsers."""

from collections.abc import Callable
from pathlib import Path

from benchmarks.measuring import Bench, Comparison, best_seconds, print_comparisons
from cdmcore.formats.files import read_file
from cdmcore.formats.results import Message
from tests.support.real_data import CDMS

Reader = Callable[[str], object]
ROUNDS = 25


def run(_: Bench) -> None:
    from brahe.ccsds import CDM
    from ccsds_ndm.ndm_io import NdmIo
    from kessler_toolkit.cdm_parser import parse_cdm_kvn

    kvn = sorted(
        path for folder in ("nasa_real", "nasa_samples", "standard") for path in (CDMS / folder).glob("*.[ct][dx]*")
    )
    xml = sorted(CDMS.glob("*/*.xml"))
    print_comparisons(
        _compare("KVN", kvn, "kessler-toolkit", lambda name: parse_cdm_kvn(Path(name).read_text()), "2x"),
        _compare("KVN", kvn, "brahe (Rust)", CDM.from_file, "0.5x"),
        _compare("XML", xml, "ccsds-ndm", NdmIo().from_path, "30x"),
        _compare("XML", xml, "brahe (Rust)", CDM.from_file, "0.5x"),
    )


def _compare(form: str, paths: list[Path], peer: str, peer_reads: Reader, target: str) -> Comparison:
    """Time both on the single-message files that the peer can read."""
    names = [str(path) for path in paths if len(list(read_file(path))) == 1 and _can_read(peer_reads, path)]

    def seconds_each(reads: Reader) -> float:
        return best_seconds(lambda: [reads(name) for name in names], repeats=1) / len(names)

    # Turn about, so that both meet the same load. Our layouts are learnt by then, as in any but the smallest load.
    ours_s, peer_s = zip(*[(seconds_each(_we_read), seconds_each(peer_reads)) for _ in range(ROUNDS)], strict=True)
    work = f"Read and validate {form}, per CDM ({len(names)} files)"
    return Comparison(work, min(ours_s), peer, min(peer_s), target)


def _we_read(name: str) -> None:
    (message,) = read_file(Path(name))
    assert isinstance(message, Message)


def _can_read(reads: Reader, path: Path) -> bool:
    try:
        reads(str(path))
    except Exception:
        return False
    return True
