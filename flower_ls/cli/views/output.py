"""A running check's output, which comes in pieces that end anywhere."""

from flower_ls.cli.terminal.text import harmless

_LONGEST = 4000


class LiveOutput:
    """Puts the pieces together as lines."""

    def __init__(self) -> None:
        self._unfinished = ""
        self._finished = ""

    @property
    def last_line(self) -> str:
        return (_rows(self._unfinished) or [self._finished])[-1]

    def add(self, piece: str) -> list[str]:
        """The lines that `piece` completes."""
        whole, _, self._unfinished = (self._unfinished + piece).rpartition("\n")
        if len(self._unfinished) > _LONGEST:
            whole, self._unfinished = f"{whole}\n{self._unfinished}", ""
        rows = _rows(whole)
        self._finished = rows[-1] if rows else self._finished
        return rows

    def end(self) -> list[str]:
        """The line that was left unfinished, if any."""
        rows, self._finished = self.add("\n"), ""
        return rows


def _rows(text: str) -> list[str]:
    return [row.expandtabs() for row in harmless(text).splitlines() if row.strip()]
