"""Text from outside stays text."""

import io
import os
import re
import unicodedata
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import inspect
from msgspec.structs import replace
from rich.text import Text

from flower_ls.cli.terminal.screen import Screen
from flower_ls.cli.terminal.text import Line, exact, harmless, styled
from flower_ls.cli.views import answer, checks, files, questions, summary
from flower_ls.cli.views.events import Progress
from flower_ls.cli.views.next_steps import next_steps
from flower_ls.cli.views.status_line import Checking, StatusLine, Streamed
from flower_ls.cli.views.summary import ledger
from flower_ls.domain.questions import Question, QuestionKind
from flower_ls.protocol import messages as m
from flower_ls.protocol import notifications as n
from flower_ls.protocol.methods import NOTIFICATIONS

SLY = "sly\x1b]52;c;eA==\x07\x1b[2J\x1bPq\x1b\\\x9b2J\x9d0;x\x9c\u202e\u2066\r\x08\x7f\n\x1bc"
OBEYED = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
TIME, TIMES = "2030-01-01T00:00:00Z", ("at", "since", "retry_at")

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


@given(st.lists(AWKWARD, max_size=5))
def test_nor_does_one_that_comes_in_pieces(pieces):
    streamed = Streamed()
    shown = "".join(map(streamed.add, pieces)) + streamed.end("".join(pieces))
    assert not OBEYED.search(shown)
    assert shown.rstrip().endswith(harmless("".join(pieces)).strip())


@pytest.mark.parametrize(
    ("pieces", "shown"),
    [
        (["a \x1b[3", "1mb", " c"], "a b c"),
        (["a "], "a b c"),
        ([], "a b c"),
        (["a ", "c"], "a c\n\na b c"),
        (["Looking.\n\n", "a b c"], "Looking.\n\na b c"),
    ],
)
def test_an_answer_is_shown_whole_whatever_pieces_were_dropped(pieces, shown):
    streamed = Streamed()
    assert "".join(map(streamed.add, pieces)) + streamed.end("a b c") == shown


def test_a_terminal_that_is_gone_with_output_unwritten_only_closes_the_screen():
    ours, theirs = os.openpty()
    with os.fdopen(theirs, "w") as stream:
        screen, closed = Screen(stream), []
        screen.on_close = lambda: closed.append(True)
        os.close(ours)
        stream.write("half a status line")
        screen.say("Detached.")
    assert closed == [True]


def hostile(kind, /, **given):
    """A record of `kind` in which every text, however deep, tries to get at the terminal."""

    def filled(part):
        match part:
            case inspect.StructType():
                return part.cls(**{f.name: TIME if f.name in TIMES else filled(f.type) for f in part.fields})
            case inspect.UnionType():
                return filled(part.types[0])
            case inspect.Metadata():
                return filled(part.type)
            case inspect.VarTupleType():
                return (filled(part.item_type),)
            case inspect.DictType():
                return {SLY: filled(part.value_type)}
            case inspect.LiteralType():
                return part.values[-1]
        return {inspect.StrType: SLY, inspect.BoolType: False}.get(type(part), 1)

    return replace(filled(inspect.type_info(kind)), **given)


def every_view():
    notices = [hostile(kind) for kind in NOTIFICATIONS.values()]
    notices += [
        hostile(n.EventNotice, kind=kind, state=state)
        for kind in get_args(n.EventKind)
        for state in (SLY, "started", "done", "queued", "delivered", "flag", "appeal")
    ]
    for verbose in (False, True):
        progress, activity = Progress(verbose=verbose), StatusLine()
        for notice in notices:
            yield from progress.lines(notice)
            activity.note(notice)
            yield Line(Text(), Text(activity.status_line(300)))
    for kind in get_args(QuestionKind):
        for absent in ({}, {"permission": None}, {"permission": None, "proposal": None}):
            question = hostile(Question, kind=kind, **absent)
            yield from questions.asked(question, SLY, after=None)
            yield from questions.settled(question, was_shown=False)
    state, cost, revert = hostile(m.StateResult), hostile(m.CostResult), hostile(m.RevertResult)
    yield from (*summary.banner(state), *summary.outcome(state, cost, hostile(m.ChangesResult)))
    yield from (*summary.settings(hostile(m.DescribeResult)), *ledger(SLY, cost), *next_steps(state, SLY))
    yield from (
        *summary.table([state]),
        *summary.others([state], None, SLY),
        *answer.receipt(state, 1, 1, SLY),
    )
    yield from (*files.to_revert(revert, redo=False), *files.reverted(revert, None, SLY, redo=False))
    yield from files.applied(hostile(m.ApplyResult), SLY, update=False)
    yield from checks.verification_table(hostile(m.VerifyResult).checks, SLY, verbose=True)
    yield from Checking(SLY).note(hostile(n.DeltaNotice))


def test_no_view_and_no_way_of_writing_lets_an_escape_sequence_through():
    screen = Screen(io.TextIOWrapper(io.BytesIO(), "utf-8"))
    screen.show(every_view())
    for write in (screen.say, screen.warn, screen.flow, screen.json, screen.show_transient):
        write(SLY)

    written = screen.stream.buffer.getvalue().decode()
    assert written.count("sly") > 200
    assert not OBEYED.search(written)
