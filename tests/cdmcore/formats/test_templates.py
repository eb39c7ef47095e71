"""Reading by a learnt layout, or many numbers in one go, must give just what reading line by line gives."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cdmcore.formats import kvn, xml
from cdmcore.formats.files import find_files, read_file
from cdmcore.formats.values import read_number, read_plain_numbers
from cdmcore.formats.writing import to_kvn
from tests.support.real_data import CDMS, needs_real_data
from tests.support.records import edited, read, sample, to_xml

MORE = {"velocity_covariance": (0.5,) * 15, "operator": "A & B"}
CDM = sample(MORE, MORE, emergency=True, hbr_m=3)
ODD_XML = '<SEDR units="W/kg"/><COMMENT/><USER_DEFINED parameter="EFFECTIVE_HBR">4</USER_DEFINED><TCA>'
TEXTS = [
    to_kvn(CDM),
    edited(to_kvn(CDM), "TCA =", "COMMENT =CDM_ID:1\nCOMMENT words\n\nORIGINATOR = TEST\nTCA ="),
    to_xml(CDM),
    '<?xml version="1.0"?>\n' + edited(to_xml(CDM), "<TCA>", ODD_XML),
]
MESS = [
    "=",
    "\n",
    "<",
    ">",
    "&",
    "&amp;",
    "&gt;",
    "&#49;",
    "]]>",
    "\x01",
    "é",
    " ",
    "2",
    ":",
    "HBR = 9",
    "<!-- -->",
    "<b/>",
]


def forget():
    kvn.TEMPLATES.forget()
    xml.TEMPLATES.forget()


@pytest.mark.parametrize("text", TEXTS, ids=["kvn", "odd kvn", "xml", "odd xml"])
def test_a_layout_is_learnt_and_serves_other_values(text):
    forget()
    templates = xml.TEMPLATES if text.startswith("<") else kvn.TEMPLATES
    message = read(text)[0].text
    assert templates.read(edited(message, "0.00075", "0.5")).message["COLLISION_PROBABILITY"].strip() == "0.5"
    assert templates.read(message.replace("MISS_DISTANCE", "MISS_DISTANCY")) is None


@settings(max_examples=700)
@given(st.sampled_from(TEXTS), st.randoms(use_true_random=True), st.integers(0, 2**32))
def test_a_learnt_layout_never_changes_what_is_read(text, random, seed):
    random.seed(seed)
    ends = [at for at, character in enumerate(text) if character in "\n<"]
    at = random.choice(ends) if random.random() < 0.8 else random.randrange(len(text))
    changed = text[: max(at - random.choice([0, 0, 1, 4]), 0)] + random.choice(MESS) + text[at:]
    for earlier, later in ((text, changed), (changed, text)):
        forget()
        line_by_line = read(later)
        forget()
        read(earlier)
        assert read(later) == line_by_line


@needs_real_data
def test_real_files_are_read_the_same_by_each_others_layouts():
    paths = list(find_files([CDMS]))
    first_sight = [forget() or list(read_file(path)) for path in paths]
    assert [list(read_file(path)) for path in paths * 2] == first_sight * 2


@settings(max_examples=400)
@given(
    st.floats().map("{:.18e}".format) | st.text("019.+-eE_ \tnaif[]m\N{ARABIC-INDIC DIGIT ONE}", max_size=7),
    st.sampled_from(["", " [m]", "[m] ", " [km]"]),
)
def test_numbers_read_in_one_go_are_those_read_one_by_one(digits, unit):
    if numbers := read_plain_numbers([digits + unit], ["[m]"]):
        assert numbers == [read_number(digits + unit, "m")]
