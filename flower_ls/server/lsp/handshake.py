"""`initialize`: what the client can do, and what the server offers it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.record import Json
from flower_ls.protocol.methods import VERSION
from flower_ls.server.opening import path_of
from flower_ls.version import __version__

_ENCODINGS = ("utf-8", "utf-16", "utf-32")
_WHOLE_TEXTS = 1


@dataclass(frozen=True)
class Abilities:
    """What a client has said of itself."""

    root: Path | None = None
    """The workspace as the client spells it, which a link may make differ from its real path."""
    settings: dict[str, object] = field(default_factory=dict)
    own_ui: bool = False
    """It has commands of its own, and shows questions, progress and endings itself."""
    encoding: str = "utf-16"
    diagnostics: bool = False
    markdown: bool = False
    action_literals: bool = False
    prompts: bool = False
    progress: bool = False
    shows_documents: bool = False
    refreshes: tuple[str, ...] = ()
    """The requests that make it ask for hints and lenses again."""


def read_abilities(params: Any) -> Abilities:
    if not isinstance(params, dict):
        raise InvalidInput("The params of `initialize` must be an object.")
    settings = _at(params, "initializationOptions.settings") or {}
    if not isinstance(settings, dict):
        raise InvalidInput("`initializationOptions.settings` must be an object.")

    def can(path: str) -> Any:
        return _at(params, f"capabilities.{path}")

    def first(path: str, known: tuple[str, ...]) -> str | None:
        wishes = can(path)
        return next((wish for wish in wishes if wish in known), None) if isinstance(wishes, list) else None

    return Abilities(
        root=path_of(params.get("rootUri")),
        settings=settings,
        own_ui=_at(params, "initializationOptions.ownUi") is True,
        encoding=first("general.positionEncodings", _ENCODINGS) or "utf-16",
        diagnostics=can("textDocument.publishDiagnostics") is not None,
        markdown=first("textDocument.hover.contentFormat", ("markdown", "plaintext")) == "markdown",
        action_literals=can("textDocument.codeAction.codeActionLiteralSupport") is not None,
        prompts=can("window.showMessage") is not None,
        progress=can("window.workDoneProgress") is True,
        shows_documents=can("window.showDocument.support") is True,
        refreshes=tuple(
            f"workspace/{feature}/refresh"
            for feature in ("inlayHint", "codeLens")
            if can(f"workspace.{feature}.refreshSupport") is True
        ),
    )


def welcome(abilities: Abilities, commands: Iterable[str]) -> Json:
    """The result of `initialize`."""
    capabilities = {
        "positionEncoding": abilities.encoding,
        "textDocumentSync": {"openClose": True, "change": _WHOLE_TEXTS, "save": {"includeText": True}},
        "hoverProvider": True,
        "inlayHintProvider": True,
        "codeLensProvider": {"resolveProvider": False},
        "codeActionProvider": True,
        "experimental": {"flower": {"version": VERSION}},
    }
    if not abilities.own_ui:  # VS Code would register each, once per folder and over the extension's own
        capabilities["executeCommandProvider"] = {"commands": list(commands), "workDoneProgress": True}
    return {"capabilities": capabilities, "serverInfo": {"name": "flower-ls", "version": __version__}}


def _at(value: Any, path: str) -> Any:
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value
