"""Text that comes in pieces which end anywhere: a running check's output, or a model's answer."""

from flower_ls.cli.terminal.text import harmless, split_unfinished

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


class Streamed:
    """An answer that comes in pieces, any of which may be dropped, and then as a whole."""

    def __init__(self) -> None:
        self._shown = ""
        self._held = ""

    def add(self, piece: str) -> str:
        """What can be shown now."""
        ready, self._held = split_unfinished(self._held + piece)
        ready = harmless(ready) if self._shown else harmless(ready).lstrip()
        self._shown += ready
        return ready

    def end(self, whole: str) -> str:
        """What is still to be shown."""
        whole = harmless(whole).strip()
        if self._shown.rstrip().endswith(whole):
            return ""
        return whole.removeprefix(self._shown) if whole.startswith(self._shown) else f"\n\n{whole}"


def _rows(text: str) -> list[str]:
    return [row.expandtabs() for row in harmless(text).splitlines() if row.strip()]
