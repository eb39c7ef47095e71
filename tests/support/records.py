"""A made-up CDM, and ways to write one in each form that providers use."""

import csv
import io
from datetime import UTC, datetime
from xml.sax.saxutils import escape

from cdmcore.cdm.record import Cdm, CdmObject
from cdmcore.formats.files import read_bytes
from cdmcore.formats.writing import to_kvn

# Two circular orbits that cross at right angles, 100 m apart in height.
OURS = CdmObject(
    id="101",
    name="ALPHA",
    type="PAYLOAD",
    frame="EME2000",
    position_km=(7000.0, 0.0, 0.0),
    velocity_km_s=(0.0, 7.5, 0.0),
    covariance_m2=(3600.0, 0.0, 3600.0, 0.0, 0.0, 3600.0),
    hbr_m=4.0,
)
OTHER = CdmObject(
    id="202",
    name="BRAVO DEB",
    type="DEBRIS",
    frame="EME2000",
    position_km=(7000.1, 0.0, 0.0),
    velocity_km_s=(0.0, 0.0, 7.5),
    covariance_m2=(6400.0, 0.0, 6400.0, 0.0, 0.0, 6400.0),
    exclusion_radius_m=1.0,
    obs_used=40,
)


def sample(ours=None, other=None, **changes):
    fields = {
        "message_id": "M1",
        "originator": "TEST",
        "created_at": datetime(2024, 3, 14, 6, 0, 1, tzinfo=UTC),
        "tca": datetime(2024, 3, 17, 18, 30, 15, 250000, tzinfo=UTC),
        "miss_distance_m": 100.0,
        "relative_speed_m_s": 10606.6,
        "pc": 7.5e-4,
        "object1": OURS.model_dump() | (ours or {}),
        "object2": OTHER.model_dump() | (other or {}),
    }
    return Cdm(**fields | changes)


def mirrored(cdm):
    return cdm.model_copy(update={"object1": cdm.object2, "object2": cdm.object1})


def read(content):
    return list(read_bytes("file", content.encode() if isinstance(content, str) else content))


def _entries(cdm):
    for line in to_kvn(cdm).splitlines()[1:]:
        line = line.replace("COMMENT MEETS EMERGENCY CRITERIA", "COMMENT Emergency Reportable = Y")
        keyword, _, rest = line.partition(" = ")
        value, _, unit = rest.partition(" [")
        yield keyword, value, unit.removesuffix("]")


def to_xml(cdm):
    parts = ['<cdm id="CCSDS_CDM_VERS" version="1.0">', "<header>"]
    closing = "</header>"
    for keyword, value, unit in _entries(cdm):
        if keyword == "OBJECT":
            parts += [closing, "<segment>"]
            closing = "</segment>"
        if keyword.startswith("COMMENT "):
            parts.append(f"<COMMENT>{keyword.removeprefix('COMMENT ')} = {value}</COMMENT>")
        else:
            units = f' units="{unit}"' if unit else ""
            parts.append(f"<{keyword}{units}>{escape(value)}</{keyword}>")
    return "\n".join([*parts, closing, "</cdm>\n"])


def to_flat(cdm, cdm_id=1):
    """Lay a CDM out as a record of Space-Track's `cdm` class."""
    record, prefix = {"CDM_ID": str(cdm_id), "CCSDS_CDM_VERS": "1.0"}, ""
    for keyword, value, unit in _entries(cdm):
        prefix = f"SAT{value[-1]}_" if keyword == "OBJECT" else prefix
        key = prefix + keyword.upper().replace(" ", "_")
        if keyword.startswith("COMMENT "):
            record[key] = f"{keyword.removeprefix('COMMENT ')} = {value}"
        else:
            record |= {key: value} | ({f"{key}_UNIT": unit} if unit else {})
    return record


def to_csv(records, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]), **dialect)
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()
