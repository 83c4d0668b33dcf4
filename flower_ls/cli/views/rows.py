"""The rows of a task's account: who, and beside that, what."""

from flower_ls.cli.terminal.text import Line, Piece, line, styled
from flower_ls.cli.views.figures import words
from flower_ls.protocol import notifications as n

SUMMARY = 300
"""The characters of a long text that stand for all of it."""


def speaker(role: str | None, job_id: str | None) -> str:
    return f"job {job_id}" if job_id else words(role or "")


def by(event: n.EventNotice, *body: Piece, clip: bool = False) -> Line:
    return row(speaker(event.role, event.job_id), *body, clip=clip)


def row(who: str, *body: Piece, clip: bool = False) -> Line:
    return line(*body, lead=styled((f"{who:<11}", "blue"), "  "), indent=2, clip=clip)


def warning(text: str) -> Line:
    return line(text, lead="! ", indent=2, style="yellow")
