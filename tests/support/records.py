"""A made-up CDM, and ways to write one in each form that providers use."""

import csv
import io
import zipfile
from datetime import UTC, datetime
from email.message import EmailMessage
from xml.sax.saxutils import escape

import numpy as np
import openpyxl

from cdmcore.cdm.record import Cdm, CdmObject
from cdmcore.formats.files import read_bytes
from cdmcore.formats.results import Message
from cdmcore.formats.writing import to_kvn
from cdmcore.orbits.elements import EARTH_GM_M3_S2
from cdmcore.risk.covariance import lower_triangle
from cdmcore.simulation.tracking import whole_covariance
from tests.support.cdms import TCA, before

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


SPEED_M_S = np.sqrt(EARTH_GM_M3_S2 / 7e6)


def passing(relative_m_s, miss_m, sigma_m, **changes):
    """Our satellite is on a round orbit whose RTN axes are x, y and z. Both objects have these sigmas."""
    terms = lower_triangle(
        whole_covariance(np.diag(np.square(sigma_m, dtype=float))[None], 7e6, SPEED_M_S, np.ones(1))
    )[0]

    def body(offset_m, extra_m_s):
        return {
            "position_km": (np.add([7e6, 0, 0], offset_m) / 1e3).tolist(),
            "velocity_km_s": (np.add([0, SPEED_M_S, 0], extra_m_s) / 1e3).tolist(),
            "covariance_m2": terms[:6].tolist(),
            "velocity_covariance": terms[6:].tolist(),
        }

    unstated = {"pc": None, "miss_distance_m": None, "relative_speed_m_s": None}
    return sample(body(0, 0), body(miss_m, relative_m_s), **unstated | changes)


def crossing(height_m=20, **changes):
    """A polar orbit crosses ours at right angles, so high above it."""
    return passing((0, -SPEED_M_S, SPEED_M_S), (height_m, 0, 0), (30, 100, 20), **changes)


def conjunction(height_m=20, other_id="202", tca=TCA, ours=None, other=None, **changes):
    cdm = crossing(height_m, **{"tca": tca, "created_at": before(1.1, tca), "message_id": other_id} | changes)
    objects = {"object1": ours or {}, "object2": {"id": other_id} | (other or {})}
    return cdm.model_copy(update={name: getattr(cdm, name).model_copy(update=each) for name, each in objects.items()})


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


def to_flat_xml(cdm):
    """TraCSS's XML: the flat keys as elements, with no root."""
    record = {"TRACSS_CDM_VERS": "2.0"} | {key: value for key, value in to_flat(cdm).items() if "CDM_" not in key}
    return "".join(f"<{key}>{escape(value)}</{key}>\n" for key, value in record.items())


def to_nested(cdm):
    """TraCSS's JSON: the standard's XML tree, with each number beside its unit."""
    sections = [{}]
    for keyword, value, unit in _entries(cdm):
        if keyword == "OBJECT":
            sections.append({})
        if keyword.startswith("COMMENT "):
            sections[-1].setdefault("COMMENT", []).append(f"{keyword.removeprefix('COMMENT ')} = {value}")
        else:
            sections[-1][keyword] = {"units": unit, "Value": value} if unit else value
    return {"id": "CCSDS_CDM_VERS", "header": sections[0], "body": {"segment": [{"data": s} for s in sections[1:]]}}


def to_workbook(sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    data = io.BytesIO()
    workbook.save(data)
    return data.getvalue()


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def to_mail(body="See attached.", html=None, attachments=(), encoding=None):
    """Each attachment is a mail, or a file name, a content type and bytes."""
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "desk@example.org", "TCA in three days"
    mail.set_content(body, cte=encoding)
    if html:
        mail.add_alternative(html, subtype="html", cte=encoding)
    for attachment in attachments:
        if isinstance(attachment, EmailMessage):
            mail.add_attachment(attachment)
        else:
            name, kind, content = attachment
            mail.add_attachment(content, *kind.split("/"), filename=name)
    return mail


def read_whole(content):
    """Read a file in which nothing may be refused, and check that each CDM's stored text reads back by itself."""
    results = read(content)
    assert [result for result in results if not isinstance(result, Message)] == []
    for message in results:
        assert [getattr(again, "cdm", again) for again in read(message.text)] == [message.cdm]
    return [message.cdm for message in results]


def edited(text, old, new):
    assert old in text
    return text.replace(old, new, 1)
