"""How arguments and typed lines are read."""

import pytest
from msgspec import to_builtins

from flower_ls.cli import flags
from flower_ls.cli.arguments import route
from flower_ls.cli.commands.go import go
from flower_ls.cli.exits import Failure
from flower_ls.cli.main import program
from flower_ls.cli.replies import Unclear, read_reply
from flower_ls.domain.questions import Question, options

OFFERED = {
    "clarify": options(o1="English", o2="French"),
    "approval": options(approve="Approve", leave="Approve and leave"),
    "budget": options(**{"raise": "Raise it", "stop": "Stop"}),
}


@pytest.mark.parametrize(
    ("typed", "routed"),
    [
        ([], ["go"]),
        (["Fix it"], ["go", "Fix it"]),
        (["修复"], ["go", "修复"]),
        (["go", "status"], ["go", "status"]),
        (["-w", "stop", "status"], ["status", "-w", "stop"]),
        (["-vw", "stop"], ["go", "-vw", "stop"]),
        (["-wapp", "stop"], ["stop", "-wapp"]),
        (["--model=x", "stop"], ["stop", "--model=x"]),
        (["--yes", "go", "fix"], ["go", "--yes", "fix"]),
        (["--", "-v is broken"], ["go", "--", "-v is broken"]),
        (["help", "stop"], ["stop", "--help"]),
    ],
)
def test_the_subcommand_is_found_wherever_it_stands(typed, routed):
    assert route(typed, program) == routed


@pytest.mark.parametrize("typed", [["fix"], ["--", "fix"], ["og", "Fix it"], ["-v", "STATUS"]])
def test_one_ascii_word_starts_no_task(typed):
    with pytest.raises(Failure, match="is not a command"):
        route(typed, program)


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("", {}),
        ("--yes --no-goal", {"approve": False, "goal": False}),
        ("--budget none --timeout none", {"budgetUsd": None, "timeoutS": None}),
        ("--budget $2.50 --timeout 0", {"budgetUsd": 2.5, "timeoutS": 0}),
        ("--asks -1 --rounds 2 --model m", {"maxAsks": -1, "rounds": 2, "model": "m"}),
        ("--no-judge-can-run --clarify-only", {"judgeCanRun": False, "clarifyOnly": True}),
        ("--consent --instructions brief", {"consent": True, "instructions": "brief"}),
    ],
)
def test_only_the_options_that_were_given_are_sent(typed, sent):
    with go.make_context("go", typed.split()) as context:
        assert flags.options(context.params) == sent


def reply(kind, typed, attended=True):
    question = Question(
        question_id="q1", kind=kind, state="open", text="?", options=OFFERED[kind], free_text=kind != "budget"
    )
    answer = to_builtins(read_reply("t", question, typed, attended=attended))
    return {name: value for name, value in answer.items() if name not in ("taskId", "questionId")}


@pytest.mark.parametrize(
    ("kind", "typed", "answer"),
    [
        ("clarify", "2", {"option": "o2"}),
        ("clarify", "２", {"option": "o2"}),
        ("clarify", "42", {"text": "42"}),
        ("clarify", "no", {"text": "no"}),
        ("clarify", "", {"skip": True}),
        ("approval", "leave", {"option": "leave"}),
        ("approval", "Yes", {"option": "approve"}),
        ("approval", "Add a test", {"text": "Add a test"}),
        ("budget", "$40", {"option": "raise", "budgetUsd": 40}),
    ],
)
def test_a_line_answers(kind, typed, answer):
    assert reply(kind, typed) == answer


@pytest.mark.parametrize(
    ("kind", "typed"), [("approval", ""), ("approval", "3"), ("approval", "n"), ("budget", "more")]
)
def test_a_slip_is_asked_again(kind, typed):
    with pytest.raises(Unclear):
        reply(kind, typed)


def test_an_empty_line_from_a_pipe_skips_any_question():
    assert reply("approval", "", attended=False) == {"skip": True}
