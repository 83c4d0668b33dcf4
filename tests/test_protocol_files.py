"""The schema, the TypeScript types and the protocol page follow the Python types."""

from pathlib import Path
from typing import get_args

import pytest

from flower_ls.domain.errors import RefusalCode
from flower_ls.protocol.generate import generated
from flower_ls.protocol.methods import EVENTS, REFUSALS
from flower_ls.protocol.notifications import EventKind

FILES = generated(Path(__file__).parent.parent)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_generated_file_has_not_drifted(path):
    assert path.read_text(encoding="utf-8") == FILES[path], "run ./dev generate"


def test_every_event_kind_and_refusal_is_documented():
    assert set(EVENTS) == set(get_args(EventKind))
    assert set(REFUSALS) == set(get_args(RefusalCode))
