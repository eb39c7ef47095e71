import json
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from cdmcore.cdm.record import Cdm, CdmObject
from cdmcore.formats.results import Message, Refusal
from cdmcore.formats.values import read_text
from cdmcore.formats.writing import to_kvn
from cdmcore.risk.describe import describe
from tests.support.records import read, read_whole, sample, to_csv, to_flat, to_flat_xml, to_mail, to_nested, to_xml

numbers = st.floats(allow_nan=False, allow_infinity=False)
sizes = st.none() | st.floats(min_value=0, allow_infinity=False)
radii = st.none() | st.floats(min_value=0, exclude_min=True, allow_infinity=False)
vectors = st.none() | st.tuples(numbers, numbers, numbers)
names = st.text('AZaz09 é衛<&",;=', min_size=1, max_size=12).map(read_text).filter(bool)
times = st.datetimes(datetime(1960, 1, 1), datetime(2199, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001
objects = st.builds(
    CdmObject,
    id=st.text("019AZ", min_size=1, max_size=9),
    name=st.none() | names,
    type=st.sampled_from([None, "PAYLOAD", "ROCKET BODY"]),
    ephemeris_name=st.none() | names,
    frame=st.sampled_from([None, "EME2000", "ITRF"]),
    position_km=vectors,
    velocity_km_s=vectors,
    covariance_m2=st.none() | st.tuples(*[numbers] * 6),
    velocity_covariance=st.none() | st.tuples(*[numbers] * 15),
    covariance_method=st.sampled_from([None, "CALCULATED", "DEFAULT"]),
    manoeuvrable=st.none() | st.booleans(),
    operator=st.none() | names,
    contact_position=st.none() | names,
    phone=st.sampled_from([None, "+49 615 130", "https://example.org/?a=1"]),
    email=st.none() | names,
    hbr_m=radii,
    exclusion_radius_m=radii,
    area_m2=radii,
    last_observed_at=st.none() | times,
    obs_used=sizes,
    residuals_accepted_percent=sizes,
    weighted_rms=sizes,
    sedr_w_kg=sizes,
)
cdms = st.builds(
    Cdm,
    message_id=names,
    originator=names,
    message_for=st.none() | names,
    created_at=times,
    tca=times,
    miss_distance_m=st.floats(0, 1e9),
    relative_speed_m_s=sizes,
    relative_position_m=vectors,
    pc=st.none() | st.floats(0, 1),
    hbr_m=radii,
    emergency=st.booleans(),
    simulated=st.booleans(),
    object1=objects,
    object2=objects,
)


def in_every_form(cdm):
    return [
        to_kvn(cdm),
        to_xml(cdm),
        json.dumps([to_flat(cdm)]),
        to_csv([to_flat(cdm)]),
        to_flat_xml(cdm),
        json.dumps({"tracssCdms": [to_nested(cdm)]}),
        json.dumps({"value": [{"cdmAsXml": to_xml(cdm)}]}),
    ]


@settings(max_examples=80)
@given(cdms)
def test_written_then_read_gives_the_same_record(cdm):
    for text in in_every_form(cdm):
        assert read_whole(text) == [cdm]


@settings(max_examples=40)
@given(st.lists(cdms, max_size=5))
def test_no_record_however_odd_upsets_the_rest_of_its_batch(odd):
    table = describe([*odd, sample()], {})
    assert table.iloc[-1].equals(describe([sample()], {}).iloc[0])
    assert (table["risk"].between(-30, 0) | table["needs_review"]).all()


@settings(max_examples=1200)
@given(
    text=st.sampled_from(
        [
            *in_every_form(sample()),
            to_mail(to_kvn(sample()), encoding="quoted-printable").as_string(),
            'event_id,time_to_tca,risk,c_object_type\n1,2.5,-7,"A"\n2,3,,B\n',
        ]
    ),
    place=st.floats(0, 1),
    removed=st.integers(0, 40),
    inserted=st.binary(max_size=4) | st.text('\n"<>{}[],=-e9\0 ', max_size=4).map(str.encode),
)
def test_damage_gives_a_record_or_a_refusal_with_a_cause(text, place, removed, inserted):
    data = text.encode()
    start = int(place * len(data))
    results = read(data[:start] + inserted + data[start + removed :])
    assert results
    for result in results:
        if isinstance(result, Refusal):
            assert result.cause
        if isinstance(result, Message | Refusal):
            assert "\0" not in (result.text or "")
