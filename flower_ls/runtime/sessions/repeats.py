"""Detects a session that is in a loop: the same call with the same result, and nothing new in between."""

import json
import re
from collections import Counter
from typing import NamedTuple

from flower_ls.domain.record import Json
from flower_ls.domain.shell import only_looks, sleeps, starts_background_job
from flower_ls.domain.text import head_and_tail, one_line
from flower_ls.domain.tools import has_effects
from flower_ls.prompts import message

FAILURES, READS, COMMANDS, POLLS = 5, 10, 40, 200
"""How often a call may repeat. A command may be polling, and one that sleeps almost certainly is."""
_VARYING = re.compile(
    r"\d+(\.\d+)? ?(ms|s|seconds)\b|\d\d:\d\d:\d\d([.,]\d+)?|\d{10,}(\.\d+)?|0x[0-9a-f]+"
    r"|command-\d+-\d+|\bj\d+\b"
)
"""What differs between two runs of the same call: durations, times, addresses and our own numbering."""


class Loop(NamedTuple):
    call: str
    result: str
    failed: bool
    times: int
    limit: int

    @property
    def report(self) -> str:
        call, result = one_line(self.call, 500), head_and_tail(self.result, 1500)
        return message("repeating", times=self.times, failed=self.failed, call=call, result=result)


class Repeats:
    """Counts repeated calls across the turns of one attempt."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.loop: Loop | None = None
        """The repetition that has reached its limit."""
        self._warning = ""
        self._open: dict[str, tuple[str, Json]] = {}
        self._seen: set[int] = set()
        self._failures: Counter[int] = Counter()
        self._others: Counter[int] = Counter()
        self._has_background_job = self._has_slept = False

    def called(self, call_id: str, tool: str, arguments: Json) -> None:
        self._open[call_id] = (
            tool,
            {name: value for name, value in arguments.items() if name != "description"},
        )

    def returned(self, call_id: str, text: str, is_error: bool) -> None:
        tool, arguments = self._open.pop(call_id, ("", {}))
        call = f"{tool} {json.dumps(arguments, sort_keys=True, ensure_ascii=False)}"
        command = str(arguments.get("command", "")) if tool == "Bash" else ""
        if (key := hash((call, _VARYING.sub("…", text)))) not in self._seen:
            self._seen.add(key)
            self._others.clear()
        if not is_error and has_effects(tool) and not (command and only_looks(command)):
            self._failures.clear()
        self._has_background_job |= "&" in command and starts_background_job(command)
        is_sleep = "sleep" in command and sleeps(command)
        if is_sleep or self._has_slept:
            counts, limit = self._others, POLLS
        elif self._has_background_job and command:
            counts, limit = self._failures if is_error else self._others, COMMANDS
        elif is_error:
            counts, limit = self._failures, FAILURES
        else:
            may_poll = self._has_background_job or (command and not only_looks(command))
            counts, limit = self._others, COMMANDS if may_poll else READS
        self._has_slept = is_sleep
        counts[key] += 1
        loop = Loop(call, text, is_error, counts[key], limit)
        if loop.times >= limit:
            self.loop = loop
        elif loop.times == (limit + 1) // 2:
            self._warning = message("repeated", loop_=loop)

    def acted_on(self, outcome: str, tree: str | None) -> None:
        """Records the outcome of calls that ended a turn. A new outcome or tree counts as progress."""
        if (key := hash((_VARYING.sub("…", outcome), tree))) not in self._seen:
            seen = self._seen
            self.reset()
            self._seen = seen | {key}

    def take_warning(self) -> str:
        """Returns and clears the warning that the model gets halfway to a limit."""
        warning, self._warning = self._warning, ""
        return warning
