"""Replies that wrap their CDMs, and texts that mix forms."""

import json
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cdmcore.formats.results import Message, Refusal
from cdmcore.formats.writing import to_kvn
from tests.support.records import edited, read, read_whole, sample, to_csv, to_flat, to_flat_xml, to_nested, to_xml

A, B, C = CDMS = [sample(message_id=name, pc=pc) for name, pc in (("A", 1e-8), ("B", 0.125), ("C", None))]
SUMMARY = "Summary\nTCA = 2024-03-17T18:30:15\nCOLLISION_PROBABILITY = 0.5\n\n"


def each(write, joint=""):
    return joint.join(map(write, CDMS))


def summarised(cdm):
    return {"creationDate": "2024-03-14", "tca": "2024-03-17", "missDistance": 1, "cdmAsXml": to_xml(cdm)}


def camel_case(cdm):
    return {key.title().replace("_", ""): value for key, value in to_flat(cdm).items()}


SHAPES = {
    "under a key each": json.dumps({cdm.message_id: to_flat(cdm) for cdm in CDMS}),
    "deep, with metadata": json.dumps(
        {"meta": {"tca": ">now"}, "a": {"b": [{"cdm": to_flat(c)} for c in CDMS]}, "z": {}}
    ),
    "a reply a line": each(lambda cdm: json.dumps({"cdm": to_flat(cdm), "error": None}), "\n"),
    "too long to decode at once": json.dumps({"pad": ["x" * 1000] * 300, "tracssCdms": list(map(to_nested, CDMS))}),
    "nested, keys sorted": json.dumps(list(map(to_nested, CDMS)), sort_keys=True, indent=1),
    "xml in strings": json.dumps({"value": list(map(summarised, CDMS))}),
    "kvn in strings": json.dumps([to_kvn(cdm).replace("\n", "\r\n") for cdm in CDMS]),
    "a record with its history": json.dumps(to_flat(A) | {"history": [to_flat(B), to_flat(C)]}),
    "camel case": json.dumps(list(map(camel_case, CDMS))),
    "flat xml": each(to_flat_xml),
    "flat xml in rows": "<?xml version='1.0'?><xml><n>3</n>"
    + each(lambda c: f"<row>{to_flat_xml(c)}</row>")
    + "</xml>",
    "flat xml in cdm elements": each(lambda cdm: f"<cdm>{to_flat_xml(cdm)}</cdm>"),
    "a summary above each": each(lambda cdm: SUMMARY + to_kvn(cdm)),
    "a summary below each": each(lambda cdm: to_kvn(cdm) + SUMMARY),
    "no version lines": each(lambda cdm: to_kvn(cdm).partition("\n")[2]),
    "json above no version line": f"Hello\n{json.dumps([to_flat(A), to_flat(B)])}\n" + to_kvn(C).partition("\n")[2],
    "a stray mail header": each(lambda cdm: edited(to_kvn(cdm), "X =", "Content-Type: multipart/x\nX =")).partition(
        "\n"
    )[2],
    "tracss's kvn": each(to_kvn).replace("CCSDS", "TRACSS"),
    "after much prose": "words\n" * 5000 + each(to_kvn),
    "quoted twice": to_kvn(A) + "".join(f"> > {line}\n" for line in (to_kvn(B) + to_xml(C)).splitlines()),
    "a web page": f"<html><pre>{escape(to_kvn(A) + to_xml(B))}</pre>{to_kvn(C).replace(chr(10), '<br>')}</html>",
    "two tables": to_csv([to_flat(A), to_flat(B)]) + "\nOlder\n" + to_csv([dict(sorted(to_flat(C).items()))]),
}


@pytest.mark.parametrize("content", SHAPES.values(), ids=SHAPES)
def test_every_cdm_is_found_whatever_holds_it(content):
    assert read_whole(content) == CDMS


@pytest.mark.parametrize("content", ['{"tracssCdms": []}', '{"@odata.context": "x", "value": []}'])
def test_an_empty_reply_is_no_fault(content):
    assert read(content) == []


def test_a_summary_that_lacks_its_message_is_refused():
    first, refusal = read(json.dumps({"value": [summarised(A), summarised(B) | {"cdmAsXml": None}]}))
    assert (first.cdm, type(refusal)) == (A, Refusal)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"tracssCdms": list(map(to_nested, CDMS))}),
        json.dumps({"value": list(map(summarised, CDMS))}),
        each(to_flat_xml),
    ],
    ids=["nested", "strings", "flat xml"],
)
@pytest.mark.parametrize("damage", ["soon", '<"'])
def test_a_damaged_message_stops_no_other(text, damage):
    first, *refusals, last = read(edited(text, "0.125", damage))
    assert (first.cdm, {type(refusal) for refusal in refusals}, last.cdm) == (A, {Refusal}, C)


@pytest.mark.parametrize(
    "text",
    [json.dumps({"a": [to_nested(A)]}), json.dumps({"a": [summarised(A)]}), to_flat_xml(A)],
    ids=["nested", "string", "flat xml"],
)
def test_a_reply_cut_off_anywhere_is_refused_or_already_whole(text):
    for length in range(0, len(text), 3):
        results = read(text[:length])
        assert results, length
        assert all(result.cdm == A for result in results if isinstance(result, Message)), length


def test_a_line_is_counted_from_the_top_of_the_file():
    text = "Dear all,\n" + to_xml(A) + "and\n" + to_kvn(B) + json.dumps(to_flat(C))
    assert [text.split("\n")[message.line - 1][:4] for message in read(text)] == ["<cdm", "CCSD", '{"CD']


WRITERS = [
    to_kvn,
    to_xml,
    to_flat_xml,
    lambda cdm: json.dumps([to_flat(cdm)], indent=1),
    lambda cdm: json.dumps(to_nested(cdm)),
    lambda cdm: json.dumps(summarised(cdm)),
    lambda cdm: to_csv([to_flat(cdm)]),
]


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.sampled_from(WRITERS), st.sampled_from(["", "Dear all,\n", SUMMARY])), min_size=1, max_size=3)
)
def test_no_cdm_in_a_mix_of_forms_is_passed_over_in_silence(parts):
    results = read("".join(above + write(cdm) + "\n" for (write, above), cdm in zip(parts, CDMS, strict=False)))
    found = [result.cdm for result in results if isinstance(result, Message)]
    assert all(cdm in CDMS for cdm in found)
    assert found == CDMS[: len(parts)] or any(isinstance(result, Refusal) for result in results)
