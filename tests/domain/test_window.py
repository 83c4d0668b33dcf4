"""Windows, thresholds, and what a handoff carries on."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flower_ls.domain.handoff import Handoff, dead_ends_in, render
from flower_ls.domain.window import SMALLEST, Window, known_window


@pytest.mark.parametrize(
    ("size", "threshold"), [(1_000_000, 750_000), (200_000, 150_000), (128_000, 78_000), (32_000, 19_200)]
)
def test_threshold(size, threshold):
    assert Window(size, "").threshold == threshold


@given(st.integers(SMALLEST, 10**9))
def test_the_marks_are_in_order(size):
    window = Window(size, "")
    assert 0 < window.near < window.threshold <= 0.75 * size + 1


@pytest.mark.parametrize(
    ("model", "size"),
    [
        ("claude-sonnet-4-5-20250929", 200_000),
        ("claude-sonnet-4-6[1m]", 1_000_000),
        ("claude-haiku-4-5", 200_000),
        ("claude-opus-5-6", 1_000_000),
        ("sonnet", 1_000_000),
        ("glm-4.6", None),
        ("my-sonnet", None),
    ],
)
def test_known_window(model, size):
    assert known_window(model) == size


def test_dead_ends_are_carried_on_once_each():
    document = ""
    for dead_ends in ("A", "", "B", "A", "A\n\nB\n\nC"):
        document = render(Handoff(doing="x", next="y", dead_ends=dead_ends), document, degraded=None)
    assert dead_ends_in(document) == "A\n\nB\n\nC"
