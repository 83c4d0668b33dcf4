"""Reads every source of settings, in the order in which they win."""

from collections.abc import Mapping
from pathlib import Path

from flower_ls.config import names, values
from flower_ls.config.claude_code import read_json
from flower_ls.config.env_file import read_env_file
from flower_ls.config.places import config_home, user_home
from flower_ls.config.source import Source, Value


def read_sources(
    workspace: Path, environ: Mapping[str, str], editor: Mapping[str, object], project: Source
) -> list[Source]:
    """`project` holds the variables of the workspace's flower.toml."""
    home = user_home(environ)
    given = [
        _from_mapping(editor, Source("editor", "editor", names.ALL)),
        _from_mapping(environ, Source("environment", "environment", names.ALL)),
    ]
    chosen = first(given, names.ENV_FILE)
    workspace_file = workspace / ".env"
    sources = [
        *given,
        *([_chosen_file(chosen, workspace, home)] if chosen else []),
        read_env_file(workspace_file, Source("workspace", str(workspace_file), names.FROM_WORKSPACE)),
        project,
        _user_file(config_home(environ) / ".env"),
        *([_claude_code(home / ".claude" / "settings.json")] if home else []),
        _from_mapping(names.DEFAULTS, Source("default", "default", names.ALL)),
    ]
    _drop_raised_limits(sources)
    return sources


def first(sources: list[Source], name: str) -> Value | None:
    return next((source.values[name] for source in sources if name in source.values), None)


def _drop_raised_limits(sources: list[Source]) -> None:
    own = [source for source in sources if source.kind != "workspace"]
    for name in names.LIMITS:
        value, ceiling = first(sources, name), first(own, name)
        read = values.seconds if name == names.CHECK_TIMEOUT else values.count
        if value and ceiling and read(value) > read(ceiling):
            del value.source.values[name]
            value.source.warnings.append(
                f"{name} ({value.place}) is ignored, since a workspace can only lower a limit. "
                f"It stays {ceiling.text}; raise it in your own settings."
            )


def _from_mapping(variables: Mapping[str, object], source: Source) -> Source:
    for name, value in variables.items():
        match value:
            case bool():
                source.offer(name, str(value).lower())
            case str() | int() | float():
                source.offer(name, str(value))
            case _ if value is not None and name in source.accepts:
                raise Value(name, "", source).refusal("is a list or an object. Give a string or a number.")
    return source


def _user_file(path: Path) -> Source:
    return read_env_file(path, Source("user", str(path), names.FROM_USER_FILE))


def _chosen_file(chosen: Value, workspace: Path, home: Path | None) -> Source:
    """A relative name stands for a file in whichever repository is open, and is trusted no more than that."""
    path = _chosen_path(chosen, workspace, home)
    if chosen.text.startswith("~/") or Path(chosen.text).is_absolute() or chosen.text.startswith(".."):
        return _user_file(path)
    return read_env_file(path, Source("workspace", str(path), names.FROM_WORKSPACE))


def _chosen_path(chosen: Value, workspace: Path, home: Path | None) -> Path:
    # No shell expands the tilde in an editor's setting.
    path = home / chosen.text[2:] if home and chosen.text.startswith("~/") else workspace / chosen.text
    try:
        if path.is_file():
            return path
        cause = "is not a file"
    except OSError as error:
        cause = f"cannot be read ({error.strerror})"
    raise chosen.refusal(f"names {path}, which {cause}. Correct the path, or unset the variable.")


def _claude_code(path: Path) -> Source:
    """The `env` block of Claude Code's settings. The file is not ours, so a fault in it is only a warning."""
    source = Source("claude_code", str(path), names.FROM_CLAUDE_CODE)
    match read_json(path, source.warnings):
        case {"env": dict(block)}:
            scalars = {name: value for name, value in block.items() if not isinstance(value, list | dict)}
            return _from_mapping(scalars, source)
        case _:
            return source
