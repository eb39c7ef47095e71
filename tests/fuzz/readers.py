"""Fuzzes the readers, outside the test run: `python -m tests.fuzz.readers CORPUS_FOLDER -max_total_time=600`.

Needs `pip install atheris`. It stops at an exception, a hang, or a result that breaks one of the readers' promises.
"""

import copy
import gzip
import json
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["cdmcore"]):
    from cdmcore.cdm.identity import digest
    from cdmcore.formats import kvn, xml
    from cdmcore.formats.results import KelvinsTable, Message
    from cdmcore.formats.writing import to_kvn

from tests.support import records

SAMPLES = Path(__file__).parents[1] / "cdmcore" / "formats" / "samples"
SHEET = b"<worksheet"


def seeds():
    more = {"velocity_covariance": (0.5,) * 15}
    cdm = records.sample(more, more, emergency=True)
    text, flat = to_kvn(cdm), records.to_flat(cdm)
    mail = records.to_mail(text, html=text.replace("\n", "<br>"), attachments=[records.to_mail(text)], encoding="8bit")
    yield from (path.read_bytes() for path in sorted(SAMPLES.rglob("*.*")))
    yield from (mail.as_bytes(), gzip.compress(text.encode()), records.zipped({"a": text}))
    yield from map(str.encode, (text, records.to_xml(cdm), records.to_flat_xml(cdm), records.to_csv([flat])))
    yield json.dumps({"tracssCdms": [records.to_nested(cdm)]}).encode()
    yield b"event_id;time_to_tca;risk;c_object_type\n1;2,5;-7;A\n"
    yield WORKBOOK["xl/worksheets/sheet1.xml"]


WORKBOOK = records.unzipped((SAMPLES / "st.xlsx").read_bytes())


def check(data):
    if data.startswith(SHEET):  # a changed byte in a zip only fails its checksum, so change the sheet and zip it
        data = records.zipped(WORKBOOK | {"xl/worksheets/sheet1.xml": data})
    for result in records.read(data):
        if isinstance(result, KelvinsTable):
            continue
        stored = result.source + (result.text or "") + getattr(result, "cause", "")
        assert b"\0" not in stored.encode(), "a database would reject it"
        if isinstance(result, Message):
            digest(result.cdm)
            assert "\\u0000" not in result.cdm.model_dump_json().replace("\\\\", "")
            kvn.TEMPLATES, xml.TEMPLATES = COLD  # so that this also compares a learnt layout with none
            for templates in COLD:
                templates.forget()
            again = [getattr(item, "cdm", item) for item in records.read(result.text)]
            kvn.TEMPLATES, xml.TEMPLATES = WARM
            assert again == [result.cdm], f"its text does not read back: {again}"


WARM = kvn.TEMPLATES, xml.TEMPLATES
COLD = copy.deepcopy(WARM)

if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    atheris.Setup([sys.argv[0], "-timeout=5", "-max_len=20000", *sys.argv[1:]], check)
    atheris.Fuzz()
