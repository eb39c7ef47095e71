"""Workbooks, and the dates that spreadsheets write."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cdmcore.formats import workbooks
from cdmcore.formats.results import Message
from cdmcore.formats.writing import to_kvn
from tests.support.records import read, read_whole, sample, to_csv, to_flat, to_workbook, unzipped, zipped

A, B = sample(message_id="A", miss_distance_m=100.125), sample(message_id="B")


def typed(text):
    for kind in (float, datetime.fromisoformat):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def rows(cdm, cell=typed):
    record = to_flat(cdm)
    return [list(record), list(map(cell, record.values()))]


def rewritten(workbook, old, new):
    members = unzipped(workbook)
    assert any(old in content for content in members.values())
    return zipped({name: content.replace(old, new) for name, content in members.items()})


def test_every_sheet_with_cdms_is_read_with_its_name_and_row():
    sheets = {"About": [["Our passes"]], "March": [["Title"], [], *rows(A)], "Empty": [], "Text": rows(B, str)}
    assert read_whole(to_workbook(sheets)) == [A, B]
    assert [(item.source, item.line) for item in read(to_workbook(sheets))] == [("file/March", 4), ("file/Text", 2)]


def test_a_number_cell_is_never_taken_for_thousands_among_decimal_commas():
    assert read_whole(
        to_workbook(
            {
                "S": rows(
                    A, lambda text: 100.125 if text == "100.125" else text if "=" in text else text.replace(".", ",")
                )
            }
        )
    ) == [A]


def test_a_message_pasted_into_a_column_is_read():
    assert read_whole(to_workbook({"S": [[line] for line in to_kvn(A).splitlines()]})) == [A]


def test_rows_beyond_the_range_that_a_sheet_states_are_read():
    assert read_whole(rewritten(to_workbook({"S": rows(A) + rows(B)[1:]}), b'3"/><sheetViews', b'2"/><sheetViews')) == [
        A,
        B,
    ]


def test_a_kelvins_table_is_read_from_a_workbook():
    (table,) = read(to_workbook({"S": [["event_id", "time_to_tca", "risk"], [7, 2.125, -7.5]]}))
    assert table.cdms.equals(read("event_id,time_to_tca,risk\n7,2.125,-7.5\n")[0].cdms)


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("MAX_WORKBOOK_CELLS", "over 1 cells"),
        ("MAX_WORKBOOK_SHEETS", "over 1 sheets"),
        ("MAX_FILE_BYTES", "unpacks to"),
    ],
)
def test_a_workbook_past_a_limit_is_refused(limit, cause, monkeypatch):
    monkeypatch.setattr(workbooks, limit, 1)
    (refusal,) = read(to_workbook({"A": rows(A), "B": rows(B)}))
    assert cause in refusal.cause


def test_a_workbook_that_is_damaged_or_has_no_cdms_is_refused():
    assert "damaged" in read(rewritten(to_workbook({"S": rows(A)}), b"</sheetData>", b""))[0].cause
    assert "no sheet" in read(to_workbook({"S": [["a", 1]]}))[0].cause


def dated(*pairs):
    return to_csv([to_flat(A) | {"CREATION_DATE": f"{created} 6:10", "TCA": f"{tca} 18:30"} for created, tca in pairs])


@pytest.mark.parametrize(
    ("pairs", "tcas"),
    [
        ([("3/11/2031", "3/14/2031")], ["2031-03-14"]),
        ([("3/4/2031", "3/6/2031")], ["2031-03-06"]),
        ([("4.3.2031", "6.3.2031")], ["2031-03-06"]),
        ([("2031-03-04", "06/03/2031")], ["2031-03-06"]),
        ([("14/03/24", "17/03/24")], ["2024-03-17"]),
        ([("14-Mar-31", "17-Mar-31")], ["2031-03-17"]),
        ([("3/4/2031", "3/4/2031"), ("13/4/2031", "13/4/2031")], ["2031-04-03", "2031-04-13"]),
        ([("3/4/2031", "3/4/2031"), ("3/4/2031", "3/6/2031")], ["2031-03-04", "2031-03-06"]),
        ([("3/4/2031", "3/4/2031")], [None]),
        (
            [("3/4/2031", "3/4/2031"), ("13/4/2031", "13/4/2031"), ("4/13/2031", "4/13/2031")],
            [None, "2031-04-13", "2031-04-13"],
        ),
        ([("4/3/2031", "6/3/2031"), ("3/13/2031", "3/14/2031")], [None, "2031-03-14"]),
    ],
)
def test_a_date_is_settled_by_its_row_or_table_or_else_refused(pairs, tcas):
    results = read(dated(*pairs))
    assert [str(result.cdm.tca.date()) if isinstance(result, Message) else None for result in results] == tcas
    assert all("day-first or month-first" in result.cause for result in results if not isinstance(result, Message))


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.integers(0, 730), st.integers(0, 10)), min_size=1, max_size=3),
    st.sampled_from(
        ["{0.month}/{0.day}/{0.year}", "{0:%d.%m.%Y}", "{0.month}/{0.day}/{0:%y}", "{0:%d/%m/%y}", "{0:%y/%m/%d}"]
    ),
)
def test_a_local_date_is_never_misread_and_its_row_reads_back_alone(offsets, spelling):
    start = datetime(2024, 1, 1, 18, 30, tzinfo=UTC)
    days = [(start + timedelta(days=day), start + timedelta(days=day + notice)) for day, notice in offsets]
    results = read(dated(*[(spelling.format(created), spelling.format(tca)) for created, tca in days]))
    for result, (_, tca) in zip(results, days, strict=True):
        if isinstance(result, Message):
            assert (result.cdm.tca, read(result.text)[0].cdm) == (tca, result.cdm)
        else:
            assert "day-first or month-first" in result.cause


def test_a_row_whose_decimal_mark_only_the_table_shows_reads_back_alone():
    record = {"CDM_ID": "1", "CREATED": "2024-03-14 06:00", "TCA": "2024-03-17 18:30", "SAT_1_ID": "1", "SAT_2_ID": "2"}
    cdms = read_whole(to_csv([record | {"MIN_RNG": "1.234"}, record | {"MIN_RNG": "28,4"}], delimiter=";"))
    assert [cdm.miss_distance_m for cdm in cdms] == [1234, 28.4]
