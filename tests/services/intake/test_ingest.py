import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pandas as pd
import pytest

from cdmcore.cdm.kelvins_columns import CDM_COLUMN_OF
from cdmcore.errors import InputError
from services.intake import quarantine
from services.intake.ingest import ingest_files
from tests.support.cdms import CRITICAL, HIGH, LOW, TCA, kvn, write
from tests.support.real_data import CDMS, ESA_FINAL_CDMS, needs_real_data


def shifted(seconds):
    return TCA + timedelta(seconds=seconds)


def kelvins(desk, name, *rows):
    path = desk.home / name
    path.write_text("\n".join(["event_id,time_to_tca,risk", *rows]) + "\n")
    return desk.load_file(path)


def cdm_counts(desk):
    return sorted(event["cdm_count"] for event in desk.events())


def test_updates_swapped_objects_and_padded_ids_join_one_event(desk):
    desk.load(kvn(6, LOW), kvn(5, LOW, tca=shifted(3.4)))
    desk.load(kvn(4, LOW, tca=shifted(-1), first="000080001", second="000090001"))
    (event,) = desk.events()
    assert (event["cdm_count"], event["tca"]) == (3, shifted(-1))


def test_separate_passes_of_one_pair_are_separate_events(desk):
    desk.load(kvn(6, LOW), kvn(6, LOW, tca=shifted(46 * 60)))
    assert cdm_counts(desk) == [1, 1]


def test_loading_again_adds_nothing_but_a_reused_message_id_is_a_new_cdm(desk):
    assert desk.load(kvn(6, LOW), kvn(6, LOW)).cdms_added == 1
    assert desk.load(kvn(6, LOW)).cdms_added == 0
    assert desk.load(kvn(6, HIGH)).cdms_added == 1


def test_the_original_text_is_kept_whatever_it_holds(desk):
    text = kvn(6, LOW, names={"80001": "\"É', \\. ; DROP TABLE cdms"})
    desk.load(text)
    assert [stored.strip() for (stored,) in desk.sql("SELECT text FROM cdm_texts")] == [text.strip()]


def test_the_same_cdms_in_any_order_and_batches_give_the_same_events(desk):
    desk.configure("event_tolerance_s = 60")
    generator = random.Random(7)
    offsets_s = [0, 50, 100, 150, 211, 400, 430, 490]  # chains of 4, 1 and 3
    objects = [str(80_000 + number) for number in range(12)]
    texts = [
        kvn(6 - step / 10, LOW, tca=shifted(offset), second=other)
        for other in objects
        for step, offset in enumerate(offsets_s)
    ]
    generator.shuffle(texts)  # each object gets an order of its own
    while texts:
        desk.load(*[texts.pop() for _ in range(min(generator.randint(1, 9), len(texts)))])
    found = sorted((event["other_id"], event["tca"], event["cdm_count"]) for event in desk.events())
    assert found == [(other, shifted(s), count) for other in objects for s, count in ((150, 4), (211, 1), (490, 3))]
    assert desk.sql("SELECT count(*) FROM events WHERE merged_into IS NOT NULL") > [(0,)]


def test_when_a_cdm_bridges_two_events_the_one_that_alerted_lives_on(desk):
    desk.take(kvn(6, LOW))
    desk.take(kvn(5, CRITICAL, tca=shifted(1000)))
    desk.take(kvn(4, CRITICAL, tca=shifted(500)))
    assert desk.alerts() == [("critical", "early_critical")]
    assert (desk.story(1)["event_id"], desk.story(1)["cdm_count"]) == (2, 3)


def test_loaders_side_by_side_store_each_cdm_once(desk):
    path = write(desk.home, *(kvn(days, LOW, second=str(other)) for other in range(1, 40) for days in (6, 5)))
    with ThreadPoolExecutor(4) as pool:
        loads = list(pool.map(lambda _: ingest_files(desk.engine, desk.settings, [path], desk.now), range(4)))
    assert sum(load.cdms_added for load in loads) == 78
    assert cdm_counts(desk) == [2] * 39


def test_kelvins_files_that_reuse_event_ids_do_not_merge(desk):
    kelvins(desk, "train.csv", "1,3.0,-8", "1,0.5,-9", "2,3.0,-7")
    kelvins(desk, "test.csv", "1,3.0,-8", "1,0.5,-5", "2,2.5,-7")
    assert cdm_counts(desk) == [1, 1, 2, 2]


def test_a_kelvins_file_saved_again_cut_or_mended_adds_only_its_new_rows(desk):
    assert kelvins(desk, "a.csv", "1,3.0,-8", "1,2.5,oops", "2,3.0,-7").cdms_added == 2
    assert kelvins(desk, "a.csv", "2,3.00,-7.0", "1,2.5,-5", "1,3.0,-8").cdms_added == 1
    assert kelvins(desk, "b.csv", "1,2.5,-5").cdms_added == 0
    assert cdm_counts(desk) == [1, 2]
    assert quarantine.list_refused(desk.engine) == []


@needs_real_data
def test_every_column_of_a_kelvins_file_is_kept(desk):
    desk.load_file(ESA_FINAL_CDMS)
    original = pd.read_csv(ESA_FINAL_CDMS).drop(columns="event_id")
    names = ", ".join(CDM_COLUMN_OF.get(name, name) for name in original)
    stored = desk.sql(f"SELECT {names} FROM cdms JOIN kelvins_columns USING (cdm_id) ORDER BY cdm_id")
    pd.testing.assert_frame_equal(pd.DataFrame(stored, columns=original.columns), original, check_dtype=False)


@needs_real_data
@pytest.mark.parametrize(("pattern", "events", "cdms"), [("geo_event/*", 1, 39), ("spacetrack/cdm_public.json", 2, 7)])
def test_real_updates_group_into_their_events(desk, pattern, events, cdms):
    desk.load_file(*CDMS.glob(pattern))
    assert (len(desk.events()), sum(cdm_counts(desk))) == (events, cdms)


def test_a_bad_message_is_quarantined_and_stops_no_other(desk):
    good, bad = kvn(6, LOW), kvn(5, LOW).replace("TCA = 2031", "TCA = soon")
    path = write(desk.home, good, bad, kvn(4, LOW))
    assert desk.load_file(path).cdms_added == 2
    desk.load_file(path)
    (entry,) = quarantine.list_refused(desk.engine)
    assert entry["source"] == str(path)
    assert entry["line"] > good.count("\n")
    assert "soon" in entry["cause"].lower()
    assert "quarantine" in desk.alarms()

    assert len(quarantine.retry(desk.engine, desk.settings, desk.now).refusals) == 1
    path.write_text(path.read_text().replace("TCA = soon", "TCA = 2031"))
    assert quarantine.retry(desk.engine, desk.settings, desk.now).cdms_added == 1
    assert quarantine.list_refused(desk.engine) == []


def test_a_refused_message_outlives_its_file_until_it_is_dismissed(desk):
    path = write(desk.home, kvn(5, LOW).replace("TCA = 2031", "TCA = soon"))
    desk.load_file(path)
    path.unlink()
    assert len(quarantine.retry(desk.engine, desk.settings, desk.now).refusals) == 1
    (entry,) = quarantine.list_refused(desk.engine)
    assert "TCA = soon" in entry["text"]
    with pytest.raises(InputError, match="no open entry 99"):
        quarantine.dismiss(desk.engine, [99], desk.now)
    assert quarantine.dismiss(desk.engine, [entry["quarantine_id"]], desk.now) == 1
    assert "quarantine" not in desk.alarms()
