"""Decides what follows a failed request: a wait, another model, a new session, or a stop.

An error's text does not show whether the session's history caused it. So a session that worked and is
now refused is replaced by a new one. If that is refused too, the old one is restored and nothing is lost.
"""

import base64
import random
from datetime import timedelta
from typing import NoReturn
from urllib.parse import SplitResult, unquote, urlsplit

import anyio

from flower_ls.config.names import CLOUDS
from flower_ls.config.proxy import proxy_for
from flower_ls.config.settings import Settings
from flower_ls.domain import entries as e
from flower_ls.domain.faults import BRIEF_RETRY_S, PASSING, Fault, advice, back_off_s
from flower_ls.domain.text import one_line
from flower_ls.domain.transcript import blocks, has_image, new_images
from flower_ls.runtime.sessions import handoffs, trimming
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.listener import TurnListener
from flower_ls.runtime.sessions.resumption import pick_up
from flower_ls.runtime.task.errors import RequestRejected, SessionFailed, StepAbort

_TIMEOUT_S = 5


async def is_reachable(settings: Settings) -> bool:
    """Also returns True when only a real request could show whether the endpoint is reachable."""
    environ = settings.agent_environ(None)
    if environ.keys() & CLOUDS:
        return True
    endpoint = urlsplit(settings.base_url)
    try:
        with anyio.fail_after(_TIMEOUT_S):
            proxy = proxy_for(settings.base_url, environ)
            async with await anyio.connect_tcp(*_address(proxy or endpoint)) as stream:
                if proxy is None or proxy.scheme != "http" or endpoint.scheme != "https":
                    return True
                await stream.send(_tunnel_request(endpoint, proxy))
                return (await stream.receive()).split()[1:2] == [b"200"]
    except (OSError, ValueError, anyio.EndOfStream, anyio.BrokenResourceError):
        return False


def _address(url: SplitResult) -> tuple[str, int]:
    return url.hostname or "", url.port or (443 if url.scheme == "https" else 80)


def _tunnel_request(endpoint: SplitResult, proxy: SplitResult) -> bytes:
    host, port = _address(endpoint)
    target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    lines = [f"CONNECT {target} HTTP/1.1", f"Host: {target}"]
    if proxy.username:
        login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}".encode()
        lines.append(f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}")
    return "\r\n".join([*lines, "", ""]).encode()


PATIENCE_S = 12 * 3600
"""How long one outage may last before the task stops."""
SUSPECT_HISTORY_S = 3600
"""After an outage this long, try a new session: a gateway may be failing on this session's content."""
CRASHES = 3
DECLINES = 3
PROBES = 10
"""After this many failed probes, send a real request anyway, since a probe can be wrong."""
FALL_BACK_AFTER_S = 5
"""How long a session waits for an overloaded model, beyond the binary's own retries, before it falls back."""
FALLBACK_S = 3600
"""How long the fallback model is used before the role's own model is tried again."""
QUOTA_POLL_S = (20, 900)
"""The first and the longest wait for a quota with no known reset time."""


class Recovery:
    """Tracks the failures of one lineage since the model last answered it."""

    def __init__(self, lineage: Lineage) -> None:
        self._lineage, self._run = lineage, lineage.run
        self.answered()
        self._resumed_after = self._run.after.reason

    def answered(self) -> None:
        self._waits = self._crashes = 0
        self._waited_s = 0.0
        self._tried_new_session = self._tried_fallback = False
        self._resumed_after = None

    async def handle(self, fault: Fault, listener: TurnListener) -> None:
        """Returns when the next request should be made. Raises if the task or the job must end."""
        session = self._lineage.state
        self._crashes += fault.kind == "crash"
        if session.replaced and session.predecessor and self._is_refused_again(fault, session.predecessor):
            self._tried_new_session = True
            self._run.task.record(
                e.SessionRestored(
                    key=self._lineage.key, role=self._lineage.spec.name, job_id=self._lineage.job_id
                )
            )
        if self._switch_model(fault, listener.model) or self._remove_images(fault):
            listener.faulted(fault, None)
        elif self._needs_new_session(fault):
            listener.faulted(fault, None)
            await self._replace_session(fault)
        elif self._can_wait(fault):
            await self._wait(fault, listener)
        else:
            listener.faulted(fault, None)
            self._give_up(
                fault, "A new session was refused too. " * (self._tried_new_session and fault.is_rejection)
            )

    def _is_refused_again(self, fault: Fault, handoff: e.HandoffChanged) -> bool:
        return fault.is_rejection or fault.kind in (handoff.fault, "auth", "quota")

    def _switch_model(self, fault: Fault, used: str | None) -> bool:
        """Switches to the fallback model, or back if the fallback fails too. Returns whether to retry."""
        run, own = self._run, self._lineage.own_model
        fallback = run.state.options.fallback_model
        if not fallback or fallback == own:
            return False
        if used != self._lineage.model:  # a parallel session has already switched
            return True
        is_sustained = self._waited_s + fault.retry_after_s >= FALL_BACK_AFTER_S + BRIEF_RETRY_S
        is_unavailable = fault.kind == "quota" or (fault.kind in ("transient", "rate_limit") and is_sustained)
        name, cause = own or "the default model", one_line(fault.text, 300)
        if used == own and is_unavailable and not self._tried_fallback:
            self._tried_fallback = True
            run.fallbacks[own] = run.task.clock.now() + timedelta(seconds=FALLBACK_S)
            text = f"Switched from {name} to the fallback model {fallback} for an hour: {cause}"
        elif used != own and fault.kind == "fatal" and self._needs_new_session(fault):
            return False  # it may only be rejecting the other model's history
        elif used != own and (is_unavailable or (self._tried_fallback and fault.is_rejection)):
            del run.fallbacks[own]
            text = f"Switched back to {name}, because the fallback model {fallback} fails too: {cause}"
        else:
            return False
        run.task.record(e.Warned(code="model_changed", text=text))
        return True

    def _remove_images(self, fault: Fault) -> bool:
        """An image that the model has not seen yet is the likeliest cause, and the cheapest to remove."""
        entries = trimming.loaded(self._lineage) if fault.is_rejection or fault.status == 500 else []
        if not (call_ids := new_images(entries)) or (fault.status == 500 and self._waits < 2):
            return False
        trimming.remove_images(self._lineage, call_ids)
        has_seen_one = sum(map(has_image, blocks(entries, "tool_result"))) > len(call_ids)
        if not has_seen_one and fault.status != 413:
            self._run.text_only_models.add(self._lineage.model)
        text = f"A request with an image was rejected, so the {self._lineage.spec.name} continues without it"
        self._run.task.warn("no_images", f"{text}: {one_line(fault.text, 300)}")
        return True

    def _needs_new_session(self, fault: Fault) -> bool:
        session = self._lineage.state
        if fault.kind in ("overflow", "transcript", "declined"):
            return True
        if fault.kind == "max_turns":
            return session.handoff is not None
        if self._tried_new_session or not session.responses:
            return False
        if fault.kind in ("transient", "rate_limit", "quota") and self._waited_s >= SUSPECT_HISTORY_S:
            return True
        return fault.is_rejection or (fault.kind in ("auth", "quota") and fault.kind == self._resumed_after)

    async def _replace_session(self, fault: Fault) -> None:
        """Runs even if the task then stops, so that a resume does not resend the refused history."""
        lineage, turn = self._lineage, self._lineage.state.turn
        assert turn is not None
        pending = pick_up(lineage, turn.message if turn.mark else "", interrupted=False)
        await handoffs.replace_session(lineage, fault, pending)
        if (refused := lineage.state.refused_in_a_row) >= (DECLINES if fault.kind == "declined" else 2):
            advised = (
                None
                if fault.kind == "declined"
                else "A resume starts a new session; if that fails too, use --model."
            )
            self._give_up(
                fault, f"This happened to {refused} sessions of the {lineage.spec.name} in a row. ", advised
            )

    def _can_wait(self, fault: Fault) -> bool:
        if self._run.aside:
            return False
        if fault.kind in ("quota", "rate_limit") and self._run.state.options.wait_for_quota:
            return True
        is_passing = fault.kind in PASSING or (fault.kind == "crash" and self._crashes < CRASHES)
        return is_passing and self._waited_s < PATIENCE_S

    async def _wait(self, fault: Fault, listener: TurnListener) -> None:
        for _ in range(PROBES):
            self._waits += 1
            if fault.kind != "quota":
                delay = max(back_off_s(self._waits, random.random()), fault.retry_after_s)
            elif (delay := fault.retry_after_s) <= BRIEF_RETRY_S:
                delay = min(QUOTA_POLL_S[0] * 2 ** min(self._waits - 1, 10), QUOTA_POLL_S[1])
            listener.faulted(fault, delay)
            await self._run.task.clock.sleep(delay)
            self._waited_s += delay
            if fault.kind != "offline" or await is_reachable(self._run.settings):
                break
        if fault.kind == "quota" or self._waits % 10 == 0:
            self._tried_fallback = False

    def _give_up(self, fault: Fault, detail: str, advised: str | None = None) -> NoReturn:
        run, job_id = self._run, self._lineage.job_id
        if fault.kind == "model":
            detail += f"The request went to {run.settings.shown_url}/v1/messages. "
        elif fault.kind == "auth":
            detail += f"{run.settings.credentials_note} "
        advised = "" if run.aside else advised or advice(fault)  # the oracle is asked again, not resumed
        text = f"{fault.text.rstrip('.')}. {detail}{advised}".strip()
        if fault.kind in ("auth", "quota", "model"):
            raise StepAbort(text, reason=fault.kind)
        if fault.kind in PASSING:
            raise StepAbort(f"The model's service is not responding: {text}", reason="outage")
        if fault.kind in ("crash", "max_turns"):
            raise SessionFailed(text)
        # One failed job or judge need not end the task, unless the service refuses every request.
        run.refused_sessions += 1
        is_isolated_case = (
            fault.kind != "declined" and run.refused_sessions == 1 and not self._tried_new_session
        )
        # A job that already stopped the task once is abandoned, so that a resume can get past it.
        is_old_job = job_id is not None and run.state.jobs[job_id].seq <= run.after_seq
        if is_isolated_case or (is_old_job and run.after.reason in ("error", "refusal")):
            if job_id:
                run.task.record(e.Warned(code="job_refused", text=f"Job {job_id} failed: {fault.text}"))
            raise SessionFailed(text)
        raise StepAbort(text, reason="refusal") if fault.kind == "declined" else RequestRejected(text)
