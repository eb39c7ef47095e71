import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.phrases import probability_text


@pytest.mark.parametrize(
    ("pc", "thresholds", "text"),
    [
        *((1.26e-4, (), "1.3e-4"), (9.96e-5, (), "9.96e-5"), (9.99999e-7, (), "9.99e-7"), (1.04e-4, (), "1.0e-4")),
        *((10 ** math.log10(5e-4), (), "5.0e-4"), (4.37e-4, (4.4e-4,), "4.37e-4"), (1.97e-2, (1e-4,), "2.0e-2")),
        *((1, (), "1.0"), (0, (), "<1e-30"), (None, (), "unknown")),
    ],
)
def test_a_third_digit_shows_only_where_two_would_mislead(pc, thresholds, text):
    assert probability_text(pc, thresholds) == text


@settings(derandomize=True, max_examples=300)
@given(st.integers(100, 999), st.integers(-12, -4), st.integers(-60_000, 60_000))
def test_the_figure_is_on_the_same_side_of_a_threshold_as_the_pc(digits, exponent, millionths):
    threshold = float(f"{digits}e{exponent}")
    pc = threshold * (1 + millionths / 1e6)
    assert (float(probability_text(pc, [threshold])) >= threshold) == (pc >= threshold)
