"""The entries of a task's account that say all by themselves: handoffs, checks, and what befalls files."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from flower_ls.cli.terminal.text import Line, styled
from flower_ls.cli.views.figures import duration, tokens
from flower_ls.cli.views.files import name
from flower_ls.cli.views.rows import SUMMARY, by, row, speaker, warning
from flower_ls.domain.text import count, one_line
from flower_ls.domain.verdict import CommandRun
from flower_ls.protocol import notifications as n


def handoff(notice: n.HandoffNotice) -> Iterator[Line]:
    who, context = speaker(notice.role, notice.job_id), tokens(notice.context)
    match notice.phase:
        case "near":
            yield row(
                who, (f"nears a handoff: {context}, and it is due at {tokens(notice.threshold)}", "dim")
            )
        case "writing":
            yield row(who, (f"writes its handoff at {context}", "dim"))
        case "done":
            yield row(who, "handed off to a new session: ", (notice.path or "", "dim"))
            if notice.degraded:
                yield warning(
                    "That handoff is degraded: it was built from the journal, and may lack reasons."
                )


def check(run: CommandRun) -> Line:
    result = ("fails", "red") if run.failure else ("passes", "green")
    if run.deferred:
        result = ("is deferred until the quick checks pass", "yellow")
    elif run.timed_out:
        result = ("timed out", "red")
    elif run.flaky:
        result = (f"is flaky: it passes at attempt {run.attempts}", "yellow")
    took = f" after {duration(run.duration_s)}" if run.duration_s >= 1 else ""
    return row(f"check {run.id}", result, (f"{took}: {one_line(run.run, SUMMARY)}", "dim"), clip=True)


def of_files(event: n.EventNotice, *, clip: bool) -> Iterator[Line]:
    files, trouble = several(event.files or ()), "in conflict"
    match event.kind, event.state:
        case "revert", _:
            yield row("you", "redid " if event.state == "redone" else "undid ", files, clip=clip)
            trouble = "left alone, in conflict"
        case "saved", _:
            yield row("you", "saved ", files, clip=clip)
        case "copy", _:
            where = row(speaker("task", event.job_id), ("works in a copy: ", "dim"), name(event.path or ""))
            yield where._replace(whole=True)
        case "merge", _:
            yield by(event, "is merged back: ", files, clip=clip)
        case "apply", "updated":
            yield row("you", "merged the workspace into the copy: ", files, clip=clip)
        case _:
            yield row("you", "applied the copy to the workspace: ", files, clip=clip)
    if event.conflicts:
        yield row("", (f"! {trouble}: ", "yellow"), several(event.conflicts))


def several(paths: Sequence[str]) -> Text:
    many = count(len(paths), "file")
    return styled(f"{many}: ", Text(", ").join(map(name, paths)), style="dim") if paths else styled(many)
