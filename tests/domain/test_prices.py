"""Model names as providers spell them, and amounts as people read them."""

import pytest

from flower_ls.domain.prices import PRICES, dollars, listed_price


@pytest.mark.parametrize(
    ("name", "listed_as"),
    [
        ("claude-sonnet-4-5-20250929", "claude-sonnet-4-5"),
        ("claude-sonnet-4-20250514", "claude-sonnet-4"),
        ("us.anthropic.claude-opus-4-6-v1:0", "claude-opus-4-6"),
        ("claude-haiku-4-5@20251001", "claude-haiku-4-5"),
        ("anthropic/claude-sonnet-4.6", "claude-sonnet-4-6"),
        ("claude-opus-5-6[1m]", "claude-opus-5-6"),
        ("claude-opus-5-9", None),
        ("glm-4.6", None),
    ],
)
def test_listed_price(name, listed_as):
    assert listed_price(name) is PRICES.get(listed_as)


def test_dollars():
    assert [dollars(amount) for amount in (0, 1e-7, 0.0312, 1234.5)] == [
        "$0.00",
        "$0.0001",
        "$0.0312",
        "$1,234.50",
    ]
