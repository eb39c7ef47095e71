"""What providers add to the standard, and the keywords that a message can do without."""

import json

import pytest

from cdmcore.cdm.identity import digest
from cdmcore.formats.writing import to_kvn
from tests.support.records import edited, read, read_whole, sample, to_flat, to_nested, to_xml

KVN, XML, FLAT = to_kvn(sample()), to_xml(sample()), to_flat(sample())
TERMS = tuple(float(number) for number in range(1, 16))
WHOLE = to_kvn(sample({"velocity_covariance": TERMS}, {"velocity_covariance": TERMS}))


def kvn_with(line):
    return edited(KVN, "TCA =", f"{line}\nTCA =")


def xml_with(element):
    return edited(XML, "</cdm>", f"{element}</cdm>")


def flat_with(**keys):
    return json.dumps(FLAT | keys)


@pytest.mark.parametrize(
    ("content", "is_emergency"),
    [
        (kvn_with("COMMENT MEETS EMERGENCY CRITERIA  "), True),
        (kvn_with("COMMENT =Meets emergency criteria."), True),
        (kvn_with("COMMENT MEETS EMERGENCY CRITERIA: YES"), True),
        (KVN + "USER_DEFINED_MEETS_ALERTABLE_CRITERIA = YES\n", True),
        (kvn_with("USER_DEFINED_MEETS_ALERTABLE_CRITERIA = NO\nCOMMENT MEETS EMERGENCY CRITERIA"), True),
        (xml_with("<COMMENT>MEETS EMERGENCY CRITERIA</COMMENT>"), True),
        (xml_with('<USER_DEFINED parameter="MEETS_ALERTABLE_CRITERIA">YES</USER_DEFINED>'), True),
        (xml_with('<USER_DEFINED parameter="MEETS_ALERTABLE_CRITERIA" value="YES"/>'), True),
        (flat_with(COMMENT_EMERGENCY_REPORTABLE="MEETS EMERGENCY CRITERIA"), True),
        (flat_with(EMERGENCY_REPORTABLE="Y"), True),
        (flat_with(USER_DEFINED_MEETS_ALERTABLE_CRITERIA=True), True),
        (json.dumps(to_nested(sample()) | {"user": [{"parameter": "MEETS_ALERTABLE_CRITERIA", "value": "YES"}]}), True),
        (kvn_with("COMMENT DOES NOT MEET EMERGENCY CRITERIA"), False),
        (kvn_with("COMMENT NO LONGER MEETS EMERGENCY CRITERIA"), False),
        (kvn_with("COMMENT MEETS EMERGENCY CRITERIA = NO"), False),
        (kvn_with("COMMENT MEETS EMERGENCY CRITERIA: N/A"), False),
        (kvn_with("USER_DEFINED_MEETS_ALERTABLE_CRITERIA ="), False),
        (flat_with(COMMENT_EMERGENCY_REPORTABLE=None), False),
        (flat_with(COMMENT_EMERGENCY_REPORTABLE="Does not meet emergency criteria"), False),
        (flat_with(EMERGENCY_REPORTABLE="N"), False),
    ],
    ids=lambda value: "",
)
def test_an_emergency_is_marked_only_when_the_provider_says_yes(content, is_emergency):
    assert read_whole(content) == [sample(emergency=is_emergency)]


@pytest.mark.parametrize(
    "content",
    [
        kvn_with("COMMENT EFFECTIVE_HBR = 20.0 [m]"),
        kvn_with("COMMENT Effective HBR: 0.02 km"),
        kvn_with("COMMENT EFFECTIVE_HBR 20 [m]"),
        kvn_with("COMMENT HBR = 5\nCOMMENT EFFECTIVE_HBR = 20"),
        KVN + "COMMENT EFFECTIVE_HBR = 20\n",
        xml_with("<COMMENT>Effective Hard Body Radius = 20 [m]</COMMENT>"),
        flat_with(COMMENT_EFFECTIVE_HBR="Effective HBR = 20.0 [m]"),
        flat_with(COMMENT_EFFECTIVE_HBR="Effective HBR: 20"),
        flat_with(COMMENT_EFFECTIVE_HBR=20),
    ],
    ids=lambda value: "",
)
def test_an_effective_radius_is_the_combined_one(content):
    assert read_whole(content) == [sample(hbr_m=20)]


OWN_IDS = KVN.replace("= 101\n", "= L1\n").replace("= 202\n", "= L2\n")
FIRST, SECOND = "COMMENT NORAD_ID = 101\n", "COMMENT NORAD ID: 00202\n"


@pytest.mark.parametrize(
    "content",
    [
        OWN_IDS.replace("= L1\n", "= L1\n" + FIRST).replace("= L2\n", "= L2\n" + SECOND),
        OWN_IDS.replace("OBJECT = OBJECT1", FIRST + "OBJECT = OBJECT1").replace(
            "OBJECT = OBJECT2", SECOND + "OBJECT = OBJECT2"
        ),
        OWN_IDS.replace("OBJECT = OBJECT2", FIRST + "OBJECT = OBJECT2") + SECOND,
        flat_with(SAT1_OBJECT_DESIGNATOR="L1", SAT1_COMMENT_NORAD_ID=101, SAT2_COMMENT_NORAD_ID=None),
        flat_with(SAT1_NORAD_CAT_ID="0", SAT2_COMMENT_NORAD_ID="99999"),
    ],
    ids=["within", "above", "below", "flat", "placeholders"],
)
def test_the_catalogue_number_is_preferred_to_a_providers_own_id(content):
    assert read_whole(content) == [sample()]


@pytest.mark.parametrize(
    ("seconds", "fraction", "milliseconds"), [("15", "50", 50), ("15.25", "250", 250), ("15", None, 0)]
)
def test_a_fraction_is_milliseconds_and_is_never_added_twice(seconds, fraction, milliseconds):
    (cdm,) = read_whole(flat_with(TCA=f"2024-03-17 18:30:{seconds}", TCA_FRACTION=fraction))
    assert (cdm.tca.second, cdm.tca.microsecond) == (15, milliseconds * 1000)


def test_an_empty_second_spelling_of_the_frame_changes_nothing():
    assert read_whole(flat_with(SAT1_REFERENCE_FRAME=None, SAT2_REF_FRAME="", SAT2_REFERENCE_FRAME="EME2000")) == [
        sample()
    ]


def test_a_velocity_covariance_is_read_in_the_standards_order_and_in_metres():
    assert "CRDOT_RDOT = 4.0 [m**2/s**2]\nCTDOT_R = 5.0 [m**2/s]\n" in WHOLE
    (cdm,) = read_whole(edited(WHOLE, "15.0 [m**2/s**2]", "2 [km**2/s**2]"))
    assert (cdm.object1.velocity_covariance, cdm.object2.velocity_covariance) == ((*TERMS[:14], 2e6), TERMS)


@pytest.mark.parametrize(
    "fault",
    [
        "",
        "CTDOT_T = NaN",
        "CTDOT_T = six",
        "CTDOT_T 6",
        "CTDOT_T = 6 [ft]",
        "CTDOT_T = 6\nCTDOT_T = 7",
        "CTDOT_T = 1e308 [km**2/s]",
    ],
)
def test_a_fault_in_a_velocity_covariance_loses_only_that(fault):
    assert read_whole(edited(WHOLE, "CTDOT_T = 6.0 [m**2/s]", fault)) == [sample(other={"velocity_covariance": TERMS})]


def test_a_stray_line_in_the_second_object_does_not_end_its_message():
    first, stray, rest = WHOLE.rpartition("CTDOT_R")
    whole, other = read_whole(f"{first}[m**2/s]\n{stray}{rest}{XML}")
    assert (whole.object2.velocity_covariance, other) == (TERMS, sample())


def test_what_only_describes_a_cdm_is_no_part_of_its_digest():
    more = {"velocity_covariance": TERMS, "covariance_method": "DEFAULT", "manoeuvrable": True, "operator": "A"}
    assert digest(sample(more, emergency=True)) == digest(sample())


def test_a_number_spoilt_by_an_old_encoding_is_refused_with_that_cause():
    (refusal,) = read(edited(KVN, "= 7000.1", "= \N{EN DASH}7000.1").encode("cp1252"))
    assert "not UTF-8" in refusal.cause
