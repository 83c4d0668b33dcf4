"""Formats a goal's checks: with their commands, with their current state, and as a verdict with findings."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from flower_ls.cli.terminal.text import GAP, Line, exact, harmless, line, styled
from flower_ls.cli.views.files import name
from flower_ls.cli.views.formatting import words
from flower_ls.domain.findings import Finding
from flower_ls.domain.goal import Check, Command
from flower_ls.domain.text import count
from flower_ls.domain.verdict import CheckResult, CommandRun, Verdict

_MARKS: dict[str | None, tuple[str, str]] = {
    "achieved": ("✓", "green"),
    "not_achieved": ("✗", "red"),
    "unachievable": ("!", "yellow"),
    "not_run": ("○", "dim"),
    None: ("○", "dim"),
}
_OUTPUT_LINES = 8
_UNDER_TEXT = 8


def with_commands(checks: Sequence[Check]) -> Iterator[Line]:
    """Each check with exactly what will be run for it."""
    for check in checks:
        yield line(check.text, lead=(f"{check.id:<4}", "bold"), indent=2)
        if check.serve:
            yield from exactly(check.serve, 6, "server: ")
        if check.ready:
            yield from exactly(
                check.ready, 6, "ready check: ", mark="  " if _is_address(check.ready) else "$ "
            )
        if check.run:
            yield from _command(Command(run=check.run, expect=check.expect), 6)
        if check.junit:
            yield line(exact(check.junit), lead=("test results: ", "dim"), indent=6)
        if check.retries:
            yield line(f"is retried up to {count(check.retries, 'time')} if it fails", indent=6, style="dim")
        if check.unverifiable:
            yield line(f"cannot be checked here: {check.unverifiable}", indent=6, style="yellow")
        elif not check.run:
            yield line("no command: the judge decides", indent=6, style="dim")


def suite_command(command: str) -> Iterator[Line]:
    yield line(("Suite", "bold"), " (runs before and after the work, to find regressions)", indent=2)
    yield from exactly(command, 6)


def _is_address(ready: str) -> bool:
    return ready.startswith(("/", "http://"))


def _command(command: Command, indent: int, label: str = "") -> Iterator[Line]:
    yield from exactly(command.run, indent, label)
    if command.expect:
        yield line(exact(command.expect), lead=("must print: ", "dim"), indent=indent + len(label))


def exactly(command: str, indent: int, label: str = "", mark: str = "$ ") -> Iterator[Line]:
    # Each line of a command has a mark, so that a wrapped line and two lines look different.
    for index, part in enumerate(command.split("\n")):
        lead = f"{' ' * len(label)}> " if index else label + mark
        yield line(exact(part), lead=(lead, "dim"), indent=indent, style="cyan")


def remarks(result: CheckResult) -> list[str]:
    return [remark.replace("_", " ") for remark in result.remarks]


def with_states(checks: Sequence[Check], verdict: Verdict | None) -> Iterator[Line]:
    """Each check with its state in the latest verdict."""
    results = {result.id: result for result in verdict.checks} if verdict else {}
    for check in checks:
        result = results.get(check.id)
        state = result.state if result else None
        label = words(state or "not_judged")
        if state == "achieved" and verdict and verdict.stale:
            state, label = None, f"{label} (stale)"
        yield line(check.text, (f"  {label}", _MARKS[state][1]), lead=_mark(check.id, state))
        yield from _tests_and_notes(result) if result else ()
    yield from _suite(verdict) if verdict else ()


def verdict_table(verdict: Verdict, *, verbose: bool) -> Iterator[Line]:
    achieved = sum(result.state == "achieved" for result in verdict.checks)
    blocking = sum(finding.blocks for finding in verdict.findings)
    yield GAP
    yield line(
        (f"Verdict of round {verdict.round}: ", "bold"),
        (words(verdict.state), f"bold {_MARKS[verdict.state][1]}"),
        (f" · {achieved} of {count(len(verdict.checks), 'check')}", "dim"),
        (f" · {count(blocking, 'blocking finding')}" if blocking else "", "bold red"),
    )
    for result in verdict.checks:
        yield from _row(result, verbose)
    yield from _suite(verdict)
    yield from findings(verdict, with_output=True)


def findings(verdict: Verdict, *, with_output: bool = False) -> Iterator[Line]:
    blocking = [finding for finding in verdict.findings if finding.blocks]
    passed = all(result.state == "achieved" for result in verdict.checks)
    for listed, title, state in (
        (blocking, "Blocking, although every check passed" if passed else "Blocking", "not_achieved"),
        (verdict.to_review, "To review", "unachievable"),
    ):
        if listed:
            yield from (GAP, line(title, " (stale)" * verdict.stale, style=f"bold {_MARKS[state][1]}"))
        for finding in listed:
            yield line(finding.text, lead=_mark(finding.id, state))
            yield from _grounds(finding, with_output)
    yield GAP


def _grounds(finding: Finding, with_output: bool) -> Iterator[Line]:
    place = finding.path and styled(name(finding.path), f":{finding.line}" if finding.line else "")
    facts = [
        styled(fact) for fact in (place, finding.check_id, finding.by == "judge" and "by the judge") if fact
    ]
    if facts:
        yield line(Text(" · ").join(facts), indent=_UNDER_TEXT, style="dim")
    if finding.excused is not None:
        yield line(("Excused by the judge: ", "dim"), finding.excused, indent=_UNDER_TEXT)
    if finding.run:
        yield from exactly(finding.run, _UNDER_TEXT)
    if with_output and finding.blocks:
        yield from output_tail(finding.output or "", _UNDER_TEXT)


def _suite(verdict: Verdict) -> Iterator[Line]:
    if run := verdict.suite:
        state = None if verdict.stale and verdict.suite_state == "achieved" else verdict.suite_state
        outcome = run.tests.summary if run.tests else run.failure or "passed"
        yield line(outcome, lead=_mark("Suite ", state))
        yield from _notes(run)


def _tests_and_notes(result: CheckResult) -> Iterator[Line]:
    if result.tests:
        yield line(result.tests.summary, lead=("tests: ", "dim"), indent=_UNDER_TEXT)
    yield from _notes(result)


def _notes(result: CheckResult | CommandRun) -> Iterator[Line]:
    return (line(note, lead=("note: ", "yellow"), indent=_UNDER_TEXT) for note in result.notes)


def verification_table(
    results: Sequence[CheckResult], problem: str | None, *, verbose: bool
) -> Iterator[Line]:
    """`problem` is why the verification fails although no command failed."""
    for result in results:
        yield from _row(result, verbose)
    yield GAP
    ran = [result for result in results if result.state != "not_run"]
    if problem:
        yield line(problem, lead="✗ ", style="bold red")
    elif failed := sum(result.state != "achieved" for result in ran):
        yield line(f"{failed} of {count(len(ran), 'command')} failed.", lead="✗ ", style="bold red")
    else:
        yield line(f"{count(len(ran), 'command')} passed.", lead="✓ ", style="bold green")
    if left := [result.id for result in results if result.state == "not_run"]:
        yield line(
            f"Not checked: {', '.join(left)}. Only commands run here; there is no judge.",
            lead="! ",
            style="yellow",
        )


def stale(verdict: Verdict) -> Line:
    text = f"The verdict of round {verdict.round} is stale: the goal or the files have changed since."
    return line(text, lead="! ", indent=2, style="yellow")


def _row(result: CheckResult, verbose: bool) -> Iterator[Line]:
    achieved = result.state == "achieved"
    note = "" if achieved else (f"  {words(result.state)}", _MARKS[result.state][1])
    remarked = ("".join(f"  {remark}" for remark in remarks(result)), "yellow")
    yield line(result.text, note, remarked, lead=_mark(result.id, result.state))
    yield from _tests_and_notes(result)
    place = f" ({':'.join(str(part) for part in (result.path, result.line) if part)})" if result.path else ""
    if result.reason or place:
        yield line(result.reason or "", place, indent=_UNDER_TEXT, style="dim" if achieved else "")
    with_output = result.output is not None and (verbose or not achieved)
    if result.original:
        yield from _command(result.original, _UNDER_TEXT, "before an appeal: ")
        since = Command(run=result.run or "", expect=result.expect)
        yield from _command(since, _UNDER_TEXT, "since the appeal: ")
    elif result.run and with_output:
        yield line(result.run, lead=("$ ", "dim"), indent=_UNDER_TEXT, style="cyan")
    if with_output:
        yield from output_tail(result.output or "", _UNDER_TEXT)
    for file in result.evidence:
        yield line(file, lead=("evidence: ", "dim"), indent=_UNDER_TEXT)


def output_tail(output: str, indent: int) -> Iterator[Line]:
    rows = [row for row in harmless(output).splitlines() if row.strip()]
    if (left_out := len(rows) - _OUTPUT_LINES) > 1:
        rows = [f"… {count(left_out, 'earlier line')}", *rows[left_out:]]
    for row in rows:
        yield line(row.expandtabs(), lead=("│ ", "dim"), indent=indent, style="dim", clip=True)


def _mark(check_id: str, state: str | None) -> Text:
    return styled("  ", _MARKS[state], (f" {check_id:<4}", "bold"))
