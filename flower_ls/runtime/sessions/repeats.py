"""Notices a session that makes the same call, gets the same failure, and changes nothing in between."""

import json
import re
from collections import Counter

from flower_ls.domain.record import Json
from flower_ls.domain.shell import only_looks
from flower_ls.domain.tools import has_effects

WARN_AT, END_AT = 3, 5
_DURATION = re.compile(r"\d+(\.\d+)? ?(ms|s|seconds)\b")


class Repeats:
    def __init__(self) -> None:
        self._open: dict[str, tuple[str, str]] = {}
        self._failures: Counter[tuple[str, str, str]] = Counter()

    def called(self, call_id: str, tool: str, arguments: Json) -> None:
        telling = {name: value for name, value in arguments.items() if name != "description"}
        self._open[call_id] = tool, json.dumps(telling, sort_keys=True, ensure_ascii=False)

    def returned(self, call_id: str, text: str, is_error: bool) -> None:
        tool, arguments = self._open.pop(call_id, ("", ""))
        if is_error:
            self._failures[tool, arguments, _DURATION.sub("…", re.sub(r"command-\d+-\d+", "…", text))] += 1
        elif has_effects(tool) and not (
            tool == "Bash" and only_looks(json.loads(arguments).get("command", ""))
        ):
            self._failures.clear()

    def worst(self) -> tuple[int, str, str]:
        """How often the most repeated failure has come, its call, and its text."""
        for (tool, arguments, text), times in self._failures.most_common(1):
            return times, f"{tool} {arguments}", text
        return 0, "", ""
