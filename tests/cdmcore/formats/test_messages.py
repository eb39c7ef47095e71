import json
from datetime import UTC, datetime

import pytest

from cdmcore.formats.results import Message, Refusal
from cdmcore.formats.writing import to_kvn
from tests.support.records import edited, read, sample, to_csv, to_flat, to_xml

KVN = to_kvn(sample())
XML = to_xml(sample())
FLAT = to_flat(sample())
PUBLIC_ROW = {
    "CDM_ID": "77",
    "CREATED": "2024-03-14 06:00:01.000000",
    "TCA": "2024-03-17T18:30:15.250000",
    "MIN_RNG": "284",
    "PC": "0.00042",
    "SAT_1_ID": "202",
    "SAT1_OBJECT_TYPE": "DEBRIS",
    "SAT_1_EXCL_VOL": "1.00",
    "SAT_2_ID": "101",
    "SAT_2_NAME": "ALPHA",
    "SAT_2_EXCL_VOL": "5.00",
}


SAME_MESSAGE = {
    "xml": XML,
    "json object": json.dumps(FLAT),
    "json with metadata": json.dumps({"request_metadata": {"Total": 1}, "data": [FLAT]}),
    "csv": to_csv([FLAT]),
    "csv, quoted, under a title": "Our CDMs\n\n" + to_csv([FLAT], quoting=1),
    "csv with decimal commas": to_csv(
        [{key: value if "=" in value else value.replace(".", ",") for key, value in FLAT.items()}], delimiter=";"
    ),
    "utf-16 and crlf": KVN.replace("\n", "\r\n").encode("utf-16"),
    "mail header": "From: provider\nSubject: CDM\n\n" + KVN,
    "lower case": edited(KVN, "MISS_DISTANCE", "miss_distance"),
    "day of year": edited(KVN, "2024-03-17T", "2024-077T"),
    "offset": edited(KVN, "T18:30:15.250000", "T20:30:15.25+02:00"),
    "spreadsheet date": edited(KVN, "2024-03-17T18:30:15.250000", "3/17/2024 6:30:15.25 PM"),
    "padded id": edited(KVN, "= 101", "= 000000101"),
    "kilometres": edited(KVN, "100.0 [m]", "0.1 [km]"),
    "metres on a speed": edited(KVN, "10606.6 [m/s]", "10606.6 [m]"),
    "half a unit": edited(KVN, "100.0 [m]", "100.0 ["),
    "no units": edited(KVN, " [km]", ""),
    "unicode minus": edited(KVN, "0.00075", "7.5e\N{MINUS SIGN}4"),
    "absent values": edited(KVN, "X =", "AREA_PC = NaN [m**2]\nSEDR =\nWEIGHTED_RMS = N/A\nX ="),
    "comment with =": edited(KVN, "COMMENT Exclusion", "COMMENT =Exclusion"),
    "comment above its object": edited(
        edited(KVN, "COMMENT Exclusion Volume Radius = 1.0 [m]\n", ""),
        "OBJECT = OBJECT2",
        "COMMENT EXCLUSION_VOLUME_RADIUS = 1\nOBJECT = OBJECT2",
    ),
    "percentiles": edited(KVN, "0.00075", "1e-5 7.5e-4\nCOLLISION_PERCENTILE = 50 95"),
    "prefix declared outside": '<ndm xmlns:xsi="urn:x">' + edited(XML, "<TCA", '<SEDR xsi:nil="true"/><TCA') + "</ndm>",
    "default namespace": edited(XML, "<cdm ", '<cdm xmlns="urn:ccsds:schema:ndmxml" '),
    "tracss": json.dumps(
        {key: value for key, value in FLAT.items() if "HARD_BODY" not in key and key != "CCSDS_CDM_VERS"}
        | {"TRACSS_CDM_VERS": "1.0", "SAT1_HBR": 4, "SAT1_HBR_UNIT": "m"}
    ),
}


@pytest.mark.parametrize("content", SAME_MESSAGE.values(), ids=SAME_MESSAGE)
def test_any_spelling_gives_the_same_record_and_a_text_that_reads_again(content):
    (message,) = read(content)
    assert message.cdm == sample()
    assert read(message.text)[0].cdm == sample()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (edited(KVN, "TCA = 2024-03-17T18:30:15.250000\n", ""), "TCA is missing"),
        (edited(KVN, "T18:30:15.250000", ""), "'2024-03-17' is not a date and time"),
        (edited(KVN, "2024-03-17T", "03/04/2024 "), "day-first or month-first"),
        (edited(KVN, "2024-03-17T18:30:15.250000", "45368.771"), "format the column as a date"),
        (edited(KVN, "2024-03-17T", "2023-366T"), "not a date"),
        (edited(KVN, "2024-03-17T", "0001-03-17T"), "year"),
        (edited(KVN, "0.00075", "7,5e-4"), "COLLISION_PROBABILITY: '7,5e-4' is not a number"),
        (edited(KVN, "0.00075", "1.5"), "pc is '1.5'"),
        (edited(KVN, "= 0.00075", "0.00075"), "has no '='"),
        (edited(KVN, "100.0 [m]", "100.0 [ft]"), "'ft' can't be turned into m"),
        (edited(KVN, "7000.1", "inf"), "OBJECT2 X: "),
        (edited(KVN, "CT_T = 3600.0 [m**2]\n", ""), "OBJECT1 CT_T is missing"),
        (edited(KVN, "OBJECT = OBJECT2\n", ""), "given twice"),
        (edited(KVN, "OBJECT_DESIGNATOR = 202\n", ""), "OBJECT2 OBJECT_DESIGNATOR is missing"),
        (KVN + "COMMENT " + "x" * 250_000, "over the limit"),
        (edited(XML, "<TCA>", "<a>" * 300 + "</a>" * 300 + "<TCA>"), "depth"),
        ('<!DOCTYPE cdm [<!ENTITY name "ALPHA">]>' + edited(XML, "ALPHA", "&name;"), "not defined"),
        ('[{"error": "You must be logged in"}]', "error reply"),
        ('{"TCA": ' + "[" * 100_000, "damaged"),
        ("<html><body>Sign in</body></html>", "no <cdm> element"),
        (b"\x89PNG\r\n\x1a\n\x00\x00", "not a CDM"),
        ("", "empty"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_what_the_assessment_needs_is_never_guessed(content, cause):
    (refusal,) = read(content)
    assert cause in refusal.cause


@pytest.mark.parametrize(
    "write",
    [
        lambda cdms: "".join(map(to_kvn, cdms)),
        lambda cdms: "".join('<?xml version="1.0"?>\n' + to_xml(cdm) for cdm in cdms),
        lambda cdms: json.dumps([to_flat(cdm) for cdm in cdms], indent=1),
        lambda cdms: "\n".join(json.dumps(to_flat(cdm)) for cdm in cdms),
        lambda cdms: to_csv([to_flat(cdm) for cdm in cdms]),
    ],
    ids=["kvn", "xml", "json", "json lines", "csv"],
)
@pytest.mark.parametrize("damage", ["soon", '<"'])
def test_a_bad_message_stops_no_other_and_is_kept_with_its_line(write, damage):
    cdms = [sample(message_id="A"), sample(message_id="B", pc=0.125), sample(message_id="C")]
    text = edited(write(cdms), "0.125", damage)

    first, refusal, last = read(text)

    assert (first.cdm, last.cdm) == (cdms[0], cdms[2])
    assert first.line < refusal.line <= text[: text.index(damage)].count("\n") + 1 < last.line
    assert str(refusal).startswith(f"file, line {refusal.line}: ")
    assert read(refusal.text.replace(damage, "0.125"))[0].cdm == cdms[1]


@pytest.mark.parametrize("text", [KVN, XML, json.dumps([FLAT])], ids=["kvn", "xml", "json"])
def test_a_message_cut_off_anywhere_is_refused_or_already_whole(text):
    for length in range(len(text)):
        results = read(text[:length])
        assert results, length
        assert all(result.cdm == sample() for result in results if isinstance(result, Message)), length


def test_a_message_cut_off_in_its_velocity_covariance_is_refused():
    rest = "CRDOT_R = 1 [m**2/s]\nCNDOT_NDOT = 1 [m**2/s**2]\n"
    whole = edited(KVN, "OBJECT = OBJECT2", rest + "OBJECT = OBJECT2") + rest
    assert isinstance(read(whole)[0], Message)
    assert "cut off" in read(whole[: whole.rindex("CNDOT_NDOT")])[0].cause


def test_a_whole_message_after_a_cut_off_one_is_read():
    assert [type(result) for result in read(KVN[:-30] + KVN)] == [Refusal, Message]


@pytest.mark.parametrize("content", [json.dumps([PUBLIC_ROW]), to_csv([PUBLIC_ROW])])
def test_a_public_row_has_a_probability_but_no_states(content):
    cdm = read(content)[0].cdm
    assert (cdm.message_id, cdm.originator, cdm.pc, cdm.miss_distance_m) == ("77", "cdm_public", 0.00042, 284)
    assert cdm.created_at == datetime(2024, 3, 14, 6, 0, 1, tzinfo=UTC)
    assert (cdm.object2.id, cdm.object2.name, cdm.object2.exclusion_radius_m) == ("101", "ALPHA", 5)
    assert cdm.object1.position_km is None


def test_an_empty_answer_from_space_track_is_no_fault():
    assert read("[]") == []


def test_nothing_that_a_database_would_reject_gets_through():
    (message,) = read(json.dumps(FLAT | {"SAT1_OBJECT_NAME": "A\0\ud800"}))
    assert message.cdm.object1.name == "A\N{REPLACEMENT CHARACTER}?"
    assert "\0" not in read(edited(KVN, "0.00075", "0.0\0"))[0].text
