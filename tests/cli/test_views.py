"""What is shown of milestones, appeals, services and running checks."""

from flower_ls.cli.views import checks, questions
from flower_ls.cli.views.events import Progress
from flower_ls.cli.views.status_line import StatusLine
from flower_ls.domain.goal import Check, Command
from flower_ls.domain.plan import Milestone
from flower_ls.domain.questions import Permission, Proposal, Question
from flower_ls.domain.verdict import CheckResult, CommandRun
from flower_ls.protocol.notifications import DeltaNotice, EventNotice


def text(lines):
    return [" ".join((each.lead.plain + each.body.plain).split()) for each in lines if each.body.plain]


def event(kind, **fields):
    return EventNotice(task_id="t", seq=1, at="", kind=kind, **fields)


def shown(*notices, verbose=False):
    progress = Progress(verbose=verbose)
    return text(each for notice in notices for each in progress.lines(notice))


def test_the_repair_of_the_commands_is_no_round_and_bookkeeping_is_hidden():
    assert shown(
        event("evidence", round=0, check_ids=("c1",)),
        event("step", step="goal", state="rejected"),
        event("step", step="goal", state="started", round=2, code="repair"),
        *map(event, ("goal", "snapshot", "rules")),
    )[1:] == ["goal setter reviews its commands"]


def test_a_plan_that_is_ticked_off_is_not_repeated():
    one, two = Milestone(text="One"), Milestone(text="Two")
    plans = [(one, two), (Milestone(text="One", done=True), two)]
    assert shown(*(event("plan", milestones=plan) for plan in plans)) == [
        "plan 0 of 2 milestones done", "○ One", "○ Two", "plan 1 of 2 milestones done", "✓ One",
    ]  # fmt: skip


def test_a_checks_output_is_put_together_as_lines():
    pieces = [
        DeltaNotice(task_id="t", role="check", check_id="c1", text=each) for each in ("a\nb\x1b[", "1mc\nd")
    ]
    ended = event("check", result=CommandRun(id="c1", run="x", output="", duration_s=0))
    assert shown(*pieces) == []
    assert shown(*pieces, ended, verbose=True) == ["│ a", "│ bc", "│ d", "check c1 passes: x"]
    activity = StatusLine()
    for piece in pieces:
        activity.note(piece)
    assert activity.status_line(80).strip().endswith("running c1: d")


def test_all_that_would_run_is_shown_exactly():
    check = Check(id="c1", text="It serves", line=1, run="a", serve="b\u202e\nc", ready="d", retries=2)
    assert text(checks.with_commands([check]))[1:] == [
        "server: $ b<U+202E>", "> c", "ready check: $ d", "$ a",
        "is retried up to 2 times if it fails",
    ]  # fmt: skip
    asked = "Faulty.\n\n```sh\na\rb\nc\n```"
    appeal = Question(question_id="q", kind="appeal", state="open", text=asked, options=(), free_text=False)
    assert text(questions.in_full(appeal)) == ["? Faulty.", "```sh", "$ a<U+000D>b", "> c", "```"]


def test_a_pass_shows_that_it_was_flaky_and_appealed():
    result = CheckResult(
        id="c1",
        state="achieved",
        text="It",
        run="b",
        flaky=True,
        evidence=("/x.png",),
        original=Command(run="a"),
    )
    assert text(checks.verification_table([result], None, verbose=False))[:4] == [
        "✓ c1 It flaky appealed", "before an appeal: $ a", "since the appeal: $ b", "evidence: /x.png",
    ]  # fmt: skip


def question(kind, **parts):
    return Question(question_id="q", kind=kind, state="open", text="", options=(), free_text=False, **parts)


def test_a_permission_shows_the_command_and_what_always_grants():
    wanted = Permission(role="worker", tool="Bash", input="rm\u00a0x\nls", grants=("rm", "ls"), job_id="j1")
    assert text(questions.in_full(question("permission", permission=wanted))) == [
        "? May job j1 run this command?", "$ rm<U+00A0>x", "> ls",
        "“Always” allows, for the rest of the task:", "- rm", "- ls",
    ]  # fmt: skip


def test_an_approval_shows_the_permissions_and_the_projects_tools():
    proposal = Proposal(
        brief="", statement="", checks=(), goal_revision=1, warnings=(), payer="You",
        permissions="They run commands.", project_tools=("MCP server db: ./db\u202e",),
    )  # fmt: skip
    assert text(questions.asked(question("approval", proposal=proposal), "goal.md", after=None))[4:7] == [
        "Agents They run commands.",
        "Tools The project's own, loaded only if you allow it:",
        "- MCP server db: ./db<U+202E>",
    ]


def test_what_befalls_files_is_told():
    assert shown(
        event("revert", state="undone", files=("a", "b"), conflicts=("c",)),
        event("saved", files=("a\n",)),
        event("copy", path="/copy", job_id="j1"),
        event("merge", job_id="j1", files=("a",)),
        event("apply", state="applied", files=()),
        event("loaded", role="worker", text="Skills: a."),
    ) == [
        "you undid 2 files: a, b", "! skipped, in conflict: 1 file: c", "you saved 1 file: a<U+000A>",
        "job j1 works in a copy: /copy", "job j1 is merged back: 1 file: a",
        "you applied the copy to the workspace: 0 files", "worker has loaded its tools. Skills: a.",
    ]  # fmt: skip
