"""Classifies a failed request by how to recover from it. The status code alone is not enough."""

import json
import re
from contextlib import suppress
from typing import Literal, NamedTuple

FaultKind = Literal[
    "transient",  # try again soon
    "offline",  # wait until the endpoint can be reached
    "rate_limit",  # try again when the service says
    "quota",  # the user must pay or wait for a new period
    "auth",  # the user must replace the credential
    "model",  # the user must name another model or endpoint
    "overflow",  # the context is full
    "transcript",  # this session cannot continue, but a new one can
    "declined",  # the model's safeguards stopped the response
    "max_turns",  # the turn reached its role's response limit
    "crash",  # the SDK's binary ended without a result
    "fatal",  # the same request would fail again
]
PASSING: tuple[FaultKind, ...] = ("transient", "offline", "rate_limit")
"""The kinds that waiting resolves."""
BRIEF_RETRY_S = 1.5
"""The binary's first two retries come sooner than this, and keep the session's processes alive."""


class Fault(NamedTuple):
    kind: FaultKind
    text: str
    retry_after_s: float = 0
    """The minimum wait that the service requested."""
    status: int | None = None

    @property
    def is_rejection(self) -> bool:
        """Whether the request's content may be the cause. Gateways report that with any 4xx and text."""
        if self.kind == "auth":
            return self.status == 403 and not _ABOUT_A_CREDENTIAL.search(self.text)
        return self.kind in ("fatal", "model")


_ABOUT_A_CREDENTIAL = re.compile(
    r"\b(key|token)\b|credential|expired|unauthori[sz]ed|令牌|密钥", re.IGNORECASE
)


class _Rule(NamedTuple):
    kind: FaultKind
    statuses: tuple[int | None, ...] | None
    """None matches any status; None among them matches a request that got no response."""
    words: str = ""


# The first match wins. Text is checked before status, because gateways use statuses inconsistently.
_RULES = (
    _Rule("auth", (401,)),
    _Rule("rate_limit", (429,), r"per[ -](minute|second)|\b[rt]pm\b"),
    _Rule("quota", (402,)),
    _Rule(
        "quota",
        None,
        r"credit balance|insufficient[ _](balance|quota|credits?|funds)|no resource package|余额不足|额度"
        r"|(?<![\w/.])billing(?![\w/]|\.\w)"  # the word, not part of a quoted path or name
        r"|(usage|spend(ing)?) limit|exceeded your current quota|budget has been exceeded",
    ),
    _Rule("rate_limit", (429,)),
    _Rule(
        "overflow",
        None,
        r"(prompt|input) is too long|exceeds? (the |model )?(available )?context|maximum context length"
        r"|context_(length|window)_exceeded|context window limit|model token limit|range of input length"
        r"|token count .* exceeds the maximum|exceeds max length|too many tokens in request",
    ),
    _Rule("transcript", (None,), r"no conversation found"),
    _Rule("auth", (403,)),
    _Rule("auth", (None,), r"not logged in|invalid api key|authenticat|could not load .*credentials"),
    _Rule("model", (404,)),
    _Rule(
        "model",
        None,
        r"model_not_found|(unknown|invalid|unsupported) model|model .{0,60}(not found|not exist)",
    ),
    _Rule("transient", (408, 409, 425, *range(500, 600))),
    _Rule("fatal", (None,), r"certificate|self[ -]signed"),
    _Rule(
        "offline",
        (None,),
        r"ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)(UNREACH|DOWN)|connection ?refused|unable to connect"
        r"|can't reach|dns|tunnel",
    ),
    _Rule(
        "transient", (None, 200), r"connect|ECONNRESET|EPIPE|socket|time(d )?out|overloaded|stream|empty|mid-"
    ),
)


def classify(status: int | None, text: str, retry_after_s: float = 0) -> Fault:
    for rule in _RULES:
        if (rule.statuses is None or status in rule.statuses) and re.search(rule.words, text, re.IGNORECASE):
            return Fault(rule.kind, text, retry_after_s, status)
    return Fault("fatal", text, status=status)


def advice(fault: Fault) -> str:
    """Returns what the user can do about a fault that waiting does not resolve."""
    if field := re.search(r"([\w.]+): Extra inputs are not permitted", fault.text):
        return (
            f"The endpoint does not support the field {field[1]}. "
            "Set CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS=1, then resume."
        )
    return {
        "auth": "Replace the credential, then resume.",
        "quota": "Top up the account or wait for its next period, then resume. "
        "With --wait-for-quota a task waits automatically.",
        "declined": "Resume with a message that changes the request, or with another model (--model).",
        "fatal": "Resuming sends the same request, so first fix the cause or choose another model (--model).",
        "model": "Check ANTHROPIC_MODEL and ANTHROPIC_BASE_URL, then resume.",
    }.get(fault.kind, "Resume to try again.")


def back_off_s(failures: int, jitter: float) -> float:
    """The delay after consecutive failures: 2, 4, 8 … 30 seconds, scaled by a `jitter` in [0, 1)."""
    return min(2.0 ** min(failures, 5), 30) * (0.75 + jitter / 2)


def service_words(text: str) -> str:
    """Extracts the status and the message from an error that consists of a status and a JSON body."""
    status, brace, body = text.partition("{")
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        return f"{status}{json.loads(brace + body)['error']['message']}"
    return text
