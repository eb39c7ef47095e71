import numpy as np
import pandas as pd
import pytest

from cdmcore.cdm.kelvins_columns import CDM_COLUMN_OF, EXTRA_COLUMNS
from cdmcore.errors import InputError
from cdmcore.formats import kelvins, tables
from cdmcore.formats.files import read_kelvins, read_true_risks
from cdmcore.formats.writing import to_kvn
from cdmcore.risk.kelvins import describe_table
from tests.support.real_data import ESA_EXTRACT, ESA_FINAL_CDMS, needs_real_data
from tests.support.records import read, sample

HEADER = "event_id,time_to_tca,risk,miss_distance,c_object_type,F10\n"
ROWS = "7,3.25,-7.5,26899,DEBRIS,70\n8,2.125,,412.5,,\n"
SAME_TABLE = {
    "title and empty rows": f"Events, 2019\n\n{HEADER},,,,,\n{ROWS}\n\n",
    "headings as words": "Event ID,Time to TCA (days),RISK,Miss distance [m],c_object_type,f10\n" + ROWS,
    "tabs": (HEADER + ROWS).replace(",", "\t"),
    "decimal commas": (HEADER + ROWS).replace(",", ";").replace(".", ",").replace("26899", "26.899"),
    "thousands": HEADER + ROWS.replace("26899", '"26,899"'),
    "spreadsheet habits": HEADER + ROWS.replace("7,", "7.0, ", 1).replace("-", "\N{MINUS SIGN}").replace(",,", ",N/A,"),
    "total row": HEADER + ROWS + "Total,5.375,-7.5,27311.5,,70\n",
    "other order and columns": "risk,note,f10,c_object_type,miss_distance,time_to_tca,event_id,ap\n"
    '-7.5,"two\nlines",70,debris,26899,3.25,7,\n,,,,412.5,2.125,8,\n',
}


def test_a_table_gives_the_shared_columns_and_keeps_the_rest():
    (table,) = read(HEADER + ROWS)
    known, unknown = describe_table(table).to_dict("records")
    assert (known["event_id"], known["time_to_tca_days"], known["other_type"]) == ("7", 3.25, "DEBRIS")
    assert known["pc_reported"] == pytest.approx(10**-7.5)
    assert not known["needs_review"]
    assert np.isnan(unknown["risk"])
    assert (unknown["needs_review"], unknown["flags"]) == (True, "no_pc")
    assert table.extra.dropna().to_dict() == {"f10": {0: 70}}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_a_table_as_users_save_it_gives_the_same_rows_and_digests(text):
    (table,) = read(text)
    pd.testing.assert_frame_equal(table.cdms, read(HEADER + ROWS)[0].cdms)


def test_digests_stay_as_they_were_stored():
    assert read(HEADER + ROWS)[0].cdms["digest"].tolist() == [1858686836454169045, -8872779544865123814]


def test_digests_tell_identical_rows_apart_in_any_order():
    rows = [*ROWS.splitlines(keepends=True)] * 2
    forward, backward = (set(read(HEADER + "".join(order))[0].cdms["digest"]) for order in (rows, rows[::-1]))
    assert forward == backward
    assert len(forward) == 4


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("9,3,high,1,,", "risk: 'high' is not a number"),
        ("9,3,0.0001,1,,", "risk is '0.0001', but should be log10"),
        ("9,,-7,1,,", "time_to_tca is empty"),
        (",3,-7,1,,", "event_id is empty"),
        ("9,3,-7", "3 cells, but the header has 6"),
        ("9,3,-7,5,1,,0", "7 cells"),
        ('9,3,-7,1,"DEBRIS,', "quotes"),
    ],
)
def test_a_bad_row_is_refused_with_its_line_and_stops_no_other(row, cause, monkeypatch):
    monkeypatch.setattr(kelvins, "_BLOCK_CELLS", 12)
    refusal, table = read(f"{HEADER}{ROWS}\n{row}\n{ROWS}")
    assert (refusal.line, refusal.text) == (5, None)
    assert cause in refusal.cause
    assert table.cdms["event_id"].tolist() == ["7", "8", "7", "8"]
    assert table.cdms.index.equals(table.extra.index)


def test_a_probability_of_zero_takes_the_floor():
    assert read("event_id,time_to_tca,risk\n1,3,-inf\n2,3,-45\n")[0].cdms["risk"].tolist() == [-30, -30]


def test_a_table_over_the_limit_is_refused_whole(monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLE_ROWS", 1)
    (refusal,) = read(HEADER + ROWS)
    assert "split it" in refusal.cause


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (to_kvn(sample()), "holds CDMs"),
        ("event_id,risk\n1,-7\n", "no column time_to_tca"),
        ("event_id,time_to_tca,risk,Risk\n1,3,-7,-5\n", "two columns named risk"),
        (HEADER, "no rows"),
    ],
)
def test_a_file_that_must_be_a_table_and_is_not_is_an_input_error(text, cause, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_kelvins(tmp_path / "a.csv")


def test_labels_are_read_by_event_and_must_all_be_good(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("event_id,true_risk\n4,-5.5\n4,-5.5\n5,-30\n")
    assert read_true_risks(path).to_dict() == {"4": -5.5, "5": -30}
    for bad_row, cause in (("4,-9", "two values"), ("6,low", "line 3")):
        path.write_text(f"event_id,true_risk\n4,-5.5\n{bad_row}\n")
        with pytest.raises(InputError, match=cause):
            read_true_risks(path)


@needs_real_data
def test_the_esa_extract_is_read_whole():
    table, refusals = read_kelvins(ESA_EXTRACT)
    assert (table.cdms["digest"].nunique(), table.cdms["event_id"].nunique(), refusals) == (80_280, 11_942, [])


@needs_real_data
def test_every_value_of_esas_full_layout_is_kept():
    table, _ = read_kelvins(ESA_FINAL_CDMS)
    written = pd.read_csv(ESA_FINAL_CDMS, dtype={"event_id": str}).rename(columns=str.lower)
    kept = table.cdms.join(table.extra)
    pd.testing.assert_frame_equal(
        kept[list(written.rename(columns=CDM_COLUMN_OF))], written.rename(columns=CDM_COLUMN_OF)
    )
    assert len({*CDM_COLUMN_OF, *EXTRA_COLUMNS}) == 103
