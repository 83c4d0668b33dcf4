"""Text from outside stays text."""

import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from flower_ls.cli.terminal.text import exact, styled

AWKWARD = st.text(st.sampled_from("\x1b[]0;m\x07\x9b\r\n\t\u202e\u200b\xa0 a") | st.characters())


@given(AWKWARD)
def test_no_control_character_gets_through(text):
    assert not [c for c in styled(text).plain if unicodedata.category(c) == "Cc" and c not in "\n\t"]


@given(AWKWARD)
def test_a_command_loses_nothing_and_hides_nothing(text):
    shown = exact(text).plain
    assert shown.replace("\n", "").isprintable()
    assert all(c in shown or f"<U+{ord(c):04X}>" in shown for c in text)


def test_colours_are_dropped_and_markup_is_not_read():
    assert styled("\x1b[31m[bold]red[/]\x1b[0m :smile:").markup == r"\[bold]red\[/] :smile:"
