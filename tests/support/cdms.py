"""Made-up CDMs with a chosen Pc. They have no states, so the reported Pc is the risk."""

import itertools
from datetime import UTC, datetime, timedelta

TCA = datetime(2031, 3, 10, 12, tzinfo=UTC)
CRITICAL, HIGH, LOW = 1e-3, 1e-5, 1e-25

_numbers = itertools.count()


def before(days, tca=TCA):
    return tca - timedelta(days=days)


def kvn(days, pc, tca=TCA, first="90001", second="80001", originator="SIMULATED", miss_m=500, names=None, **more):
    """Write a CDM created `days` before `tca`. `more` takes the first object's `ephemeris`, and `simulated`."""
    names = {"90001": "OURSAT"} | (names or {})
    lines = [
        "CCSDS_CDM_VERS = 1.0",
        *(["COMMENT SIMULATED = YES"] if more.get("simulated") else []),
        f"CREATION_DATE = {before(days, tca):%Y-%m-%dT%H:%M:%S.%f}",
        f"ORIGINATOR = {originator}",
        f"MESSAGE_ID = {first}_{second}_{tca:%j%H%M%S}_{days}",
        f"TCA = {tca:%Y-%m-%dT%H:%M:%S.%f}",
        f"MISS_DISTANCE = {miss_m} [m]",
        "RELATIVE_SPEED = 14000 [m/s]",
        *([] if pc is None else [f"COLLISION_PROBABILITY = {pc}"]),
    ]
    for number, designator in enumerate((first, second), 1):
        lines += [
            f"OBJECT = OBJECT{number}",
            f"OBJECT_DESIGNATOR = {designator}",
            f"OBJECT_NAME = {names.get(designator, f'OBJECT {designator}')}",
            *([f"EPHEMERIS_NAME = {more['ephemeris']}"] if number == 1 and "ephemeris" in more else []),
        ]
    return "\n".join(lines) + "\n"


def write(folder, *texts):
    """Put the CDMs in one new file in the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"cdms-{next(_numbers)}.kvn"
    path.write_text("".join(texts))
    return path
