"""Renders a report as one HTML file that loads nothing: with the diff, screenshots and the cost chart."""

import base64
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path, PurePath
from typing import NamedTuple

import jinja2
from markdown_it import MarkdownIt

from flower_ls.domain import entries as e
from flower_ls.domain.markdown import visible
from flower_ls.domain.prices import dollars
from flower_ls.runtime.delivery.report import Report
from flower_ls.runtime.task.task import Task

_IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}
_MOST_IMAGE_BYTES = 20 << 20
_MOST_LINES = 20_000
_MOST_IN_A_FILE = 3000
_LINE_STYLES = {"+": "new", "-": "old", "@": "hunk"}
_WIDTH, _HEIGHT = 600, 140


class _File(NamedTuple):
    name: str
    lines: list[tuple[str, str]]
    omitted: int


class _Chart(NamedTuple):
    points: str
    marks: Sequence[tuple[float, str]]
    most: str
    began: str
    ended: str


async def page(task: Task, report: Report) -> str:
    markdown = MarkdownIt("commonmark", {"html": False, "breaks": True}).disable(
        ["link", "image", "autolink"]
    )
    template: jinja2.Template = jinja2.Template(
        Path(__file__).with_suffix(".html").read_text(encoding="utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    changes = report.changes
    patch = await task.tree.snapshots.diff(changes.before, changes.after, "-p") if changes else ""
    return template.render(
        title=visible(report.title),
        status=task.state.status.status if task.state.verdict_holds or task.state.active else "stopped",
        sections={name: markdown.render(body) for name, body in report.sections.items() if body},
        screenshots=list(_screenshots(task)),
        files=list(_files(visible(report.text.mask(patch).replace("\r\n", "\n")))),
        chart=_chart(task),
    )


def _screenshots(task: Task) -> Iterator[tuple[str, str | None]]:
    """The caption and the data URL of each image that a check has saved. The notes may have moved since."""
    folder, room = task.notes.folder(task.state).resolve(), _MOST_IMAGE_BYTES
    for check in task.state.verdict.checks if task.state.verdict else ():
        for saved in (PurePath(path) for path in check.evidence):
            if (kind := _IMAGES.get(saved.suffix.lower())) and task.id in saved.parts:
                file, url = folder.joinpath(*saved.parts[saved.parts.index(task.id) + 1 :]), None
                with suppress(OSError):
                    if os.path.realpath(file) == str(file) and file.is_file() and file.stat().st_size <= room:
                        room -= len(content := file.read_bytes())
                        url = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
                yield f"{check.id}: {visible(saved.name)}", url


def _files(patch: str) -> Iterator[_File]:
    room = _MOST_LINES
    for part in re.split(r"^diff --git ", patch, flags=re.MULTILINE)[1:]:
        header, *rows = part.rstrip("\n").split("\n")
        start = next((index for index, row in enumerate(rows) if row.startswith("@@")), len(rows))
        notes = [row for row in rows[:start] if not row.startswith(("index ", "--- ", "+++ "))]
        shown = rows[start:][: min(room, _MOST_IN_A_FILE)]
        room -= len(shown)
        lines = [("hunk", row) for row in notes] + [
            (_LINE_STYLES.get(row[:1], ""), row[:2000]) for row in shown
        ]
        renamed = (row.removeprefix("rename to ") for row in notes if row.startswith("rename to "))
        name = next(renamed, header[len(header) // 2 + 1 :].replace("b/", "", 1))  # both halves are the name
        yield _File(name, lines, len(rows) - start - len(shown))


def _chart(task: Task) -> _Chart | None:
    spent = [
        (datetime.fromisoformat(at), entry.total_usd)
        for _, at, entry in task.store.journal.sample(task.id, e.Spent, 300)
        if isinstance(entry, e.Spent) and not entry.aside
    ]
    verdicts = [
        (datetime.fromisoformat(at), entry.verdict)
        for _, at, entry in task.stamped(e.VerdictChanged)
        if isinstance(entry, e.VerdictChanged) and not entry.verdict.stale
    ]
    if not spent or not (most := spent[-1][1]):
        return None
    began = task.time_of(1)
    ended = max(at for at, _ in (*spent, *verdicts))

    def x(at: datetime) -> float:
        return round(_WIDTH * (at - began).total_seconds() / max((ended - began).total_seconds(), 0.001), 1)

    steps = (f"H{x(at)} V{_HEIGHT * (1 - usd / most):.1f}" for at, usd in spent)
    marks = [(x(at), verdict.state) for at, verdict in verdicts]
    times = (f"{at:%b %d %H:%M} UTC" for at in (began, ended))
    return _Chart(f"M0 {_HEIGHT} {' '.join(steps)} H{_WIDTH}", marks, dollars(most), *times)
