"""Keeps the generated parts of docs/performance.md."""

from benchmark import ROOT

PAGE = ROOT / "docs/performance.md"


def with_part(page: str, name: str, text: str) -> str:
    """`page` with `text` between the markers of `name`."""
    begin, end = f"<!-- generated: {name} -->", f"<!-- end: {name} -->"
    before, _, rest = page.partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise LookupError(
            f"{PAGE.name} lacks the lines {begin} and {end}. Put them where that table belongs."
        )
    return f"{before}{begin}\n{text}\n{end}{after}"


def write(name: str, text: str) -> None:
    PAGE.write_text(with_part(PAGE.read_text(encoding="utf-8"), name, text), encoding="utf-8")
