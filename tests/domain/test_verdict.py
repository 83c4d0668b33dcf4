"""How a verdict is added up, and how checks keep their ids."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flower_ls.domain.findings import Finding
from flower_ls.domain.goal import Check, needs_approval, revise
from flower_ls.domain.verdict import CommandRun, Evidence, Ruling, Verdict, add_up


def check(text, run=None, **more):
    return Check(id="", line=1, text=text, run=run, **more)


def goal(*checks, after=None):
    return revise(after, "", "Statement", checks)


def evidence(**failures):
    runs = (
        CommandRun(id=id_, run="x", output="", duration_s=0, failure=why) for id_, why in failures.items()
    )
    return Evidence(goal_revision=1, tree="tree", runs=tuple(runs))


@pytest.mark.parametrize(
    ("command", "ruled", "expected"),
    [
        ("passed", "achieved", "achieved"),
        ("passed", "not_achieved", "not_achieved"),
        ("passed", "unachievable", "unachievable"),
        ("passed", None, "not_achieved"),
        ("failed", "achieved", "not_achieved"),
        ("failed", "unachievable", "unachievable"),
        ("failed", None, "not_achieved"),
        ("not run", "achieved", "not_achieved"),
        ("none", "achieved", "achieved"),
        ("none", None, "not_achieved"),
        ("unverifiable", "achieved", "unachievable"),
        ("unverifiable", None, "unachievable"),
    ],
)
def test_one_check(command, ruled, expected):
    only = check(
        "Text", None if command == "none" else "x", unverifiable="why" if command == "unverifiable" else None
    )
    ran = {"passed": evidence(c1=None), "failed": evidence(c1="It failed.")}.get(command, evidence())
    rulings = [Ruling(id="c1", state=ruled, reason="Seen.")] if ruled else []
    assert add_up(1, goal(only), [ran], rulings).state == expected


@given(st.lists(st.sampled_from(["achieved", "not_achieved", "unachievable"]), min_size=1, max_size=6))
def test_the_worst_check_decides(states):
    rulings = [
        Ruling(id=f"c{number}", state=state, reason="") for number, state in enumerate(states, start=1)
    ]
    verdict = add_up(1, goal(*[check(ruling.id) for ruling in rulings]), [evidence()], rulings)
    assert (verdict.state == "achieved") == (set(states) == {"achieved"})
    assert (verdict.state == "not_achieved") == ("not_achieved" in states)


def test_a_check_keeps_its_id_while_its_text_or_its_command_stays_and_no_id_returns():
    first = goal(check("A", "a"), check("B", "b"), check("C"))
    second = goal(check("New"), check("B, reworded", "b"), check("A", "other"), after=first)
    assert [each.id for each in second.checks] == ["c4", "c2", "c1"]
    assert [each.id for each in goal(check("C"), check("New"), check("New"), after=second).checks] == [
        "c5",
        "c4",
        "c6",
    ]


@pytest.mark.parametrize(
    ("checks", "needed"),
    [
        ([check("A", "a"), check("B")], False),
        ([check("B"), check("A", "a"), check("New, for the judge")], False),
        ([check("A", "a"), check("B"), check("New", "new")], True),
        ([check("A", "a"), check("B"), check("New", unverifiable="why")], True),
        ([check("A", "a", expect="x"), check("B")], True),
        ([check("A", "a"), check("B, softer")], True),
        ([check("A", "a")], True),
    ],
)
def test_what_needs_approval(checks, needed):
    assert needs_approval(goal(*checks), goal(check("A", "a"), check("B"))) == needed


@pytest.mark.parametrize(
    ("failure", "about", "excused", "expected"),
    [
        (None, None, None, "achieved"),
        (None, "c1", None, "achieved"),
        (None, "suite", None, "not_run"),
        ("It failed.", None, None, "not_run"),
        ("It failed.", "suite", "The brief asks for it.", "not_run"),
        ("It failed.", "suite", None, "not_achieved"),
    ],
)
def test_the_suite_is_a_failure_only_if_it_failed_and_a_finding_blocks(failure, about, excused, expected):
    suite = CommandRun(id="suite", run="pytest", output="", duration_s=0, failure=failure)
    finding = Finding(
        id="f1", kind="regression", by="runtime", text="", blocking=True, check_id=about, excused=excused
    )
    ran = Evidence(goal_revision=1, tree="tree", runs=(), suite=suite)
    sent = msgspec.to_builtins(add_up(1, goal(check("A")), [ran], [], findings=[finding] if about else []))
    assert sent.pop("suiteState") == expected
    assert msgspec.convert(sent, Verdict).suite_result.state == expected
