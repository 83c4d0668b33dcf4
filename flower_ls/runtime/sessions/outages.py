"""What a session does about a failed request: wait it out, or end with a reason."""

import random

from flower_ls.domain.faults import PASSING, Fault, advice, back_off_s
from flower_ls.runtime.endings import SessionFailed, StepAbort
from flower_ls.runtime.run import Run
from flower_ls.runtime.sessions.probe import is_reachable
from flower_ls.runtime.sessions.recorder import Recorder

PATIENCE_S = 12 * 3600
"""How long one outage may last before the task stops."""
CRASHES = 3
PROBES = 10
"""After so many failed probes a real request is tried all the same, since a probe can be wrong."""


class Outage:
    """The failures of one session since the model last answered it."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.end()

    def end(self) -> None:
        self._waits = self._crashes = 0
        self._waited_s = 0.0

    async def ride_out(self, fault: Fault, recorder: Recorder) -> None:
        """Returns when the request should be tried again."""
        self._crashes += fault.kind == "crash"
        passing = fault.kind in PASSING or (fault.kind == "crash" and self._crashes < CRASHES)
        if not passing or self._run.aside or self._waited_s >= PATIENCE_S:
            recorder.faulted(fault, None)
            text = f"{fault.text.rstrip('.')}."
            if fault.kind == "model":
                text += f" The request went to {self._run.settings.shown_url}/v1/messages."
            text += f" {advice(fault)}"
            if fault.kind in ("auth", "quota", "model"):
                raise StepAbort(text, reason=fault.kind)
            if fault.kind in PASSING:
                raise StepAbort(f"The model's service does not answer: {text}", reason="outage")
            raise SessionFailed(text)
        for _ in range(PROBES):
            self._waits += 1
            delay = max(back_off_s(self._waits, random.random()), fault.retry_after_s)
            recorder.faulted(fault, delay)
            await self._run.task.clock.sleep(delay)
            self._waited_s += delay
            if fault.kind != "offline" or await is_reachable(self._run.settings):
                break
