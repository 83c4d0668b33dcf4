"""Reads flower.toml, the project's defaults. It comes with a clone, so it runs nothing and only tightens."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import msgspec

from flower_ls.config import names
from flower_ls.config.source import Source
from flower_ls.config.toml_table import Table, snake_case
from flower_ls.config.worker_kinds import WorkerKind, read_worker_kinds
from flower_ls.domain.decoding import decode
from flower_ls.domain.errors import Refusal
from flower_ls.domain.options import Options

_ALL_OPTIONS = {option.name: option for option in msgspec.structs.fields(Options)}

# The options that a project may set, and what each takes. Only those with a number as their default can be
# loosened; the others are at their loosest already.
_OPTIONS = {
    "rounds": "a whole number of 1 or more",
    "budget_usd": "a number of dollars above 0, such as 7.5",
    "max_asks": "a whole number of 0 or more",
    "max_time_s": "a number of seconds above 0",
    "isolate": "true or false",
    "permissions": '"ask" or "auto"',
    "judge_can_run": "true or false",
    "instructions": "text in quotes",
    "copy_files": 'a list such as [".env", "data/*.db"]',
}
_KEYS = (*_OPTIONS, "model", "window", "models", "effort", "workers")
_MISPLACED = dict.fromkeys(_KEYS, "Move it above the first [table].")
_ELSEWHERE = {
    **dict.fromkeys(_ALL_OPTIONS, "A project cannot set it. Give it as a flag or an option of the task."),
    **dict.fromkeys(map(snake_case, names.ALL), "It belongs in a .env file or the environment."),
    **dict.fromkeys(
        ("api_key", "auth_token", "base_url"), "A committed file is no place for it. Run `flower-ls setup`."
    ),
    snake_case(names.MODEL): "Did you mean model?",
    snake_case(names.WINDOW): "Did you mean window?",
}


@dataclass(frozen=True)
class ProjectFile:
    """`source` has the models and the window as variables, and the warnings about the whole file."""

    source: Source
    defaults: dict[str, object] = field(default_factory=dict)
    worker_kinds: dict[str, WorkerKind] = field(default_factory=dict)


def read_project_file(path: Path) -> ProjectFile:
    """Refuses a file that cannot be read, since going on without it would lift its limits."""
    project = ProjectFile(Source("workspace", str(path), names.FROM_WORKSPACE))
    table = _parse(path, project.source)
    for name, key in table.known(_KEYS, _ELSEWHERE):
        match name:
            case "model":
                _offer_model(table, key, names.MODEL)
            case "window":
                size = table.value(key, int | str, 'a number of tokens, such as 200_000 or "200k"')
                project.source.offer(names.WINDOW, str(size), table.line(key))
            case "models":
                models = table.table(key, 'a table [models] with lines such as judge = "opus"')
                for role, spelling in models.known(names.ROLE_MODELS, _MISPLACED):
                    _offer_model(models, spelling, names.ROLE_MODELS[role])
            case "effort":
                efforts = table.table(key, 'a table [effort] with lines such as worker = "high"')
                for role, spelling in efforts.known(names.ROLE_EFFORTS, _MISPLACED):
                    level = efforts.value(spelling, str, 'a level in quotes, such as "high"')
                    project.source.offer(names.ROLE_EFFORTS[role], level, efforts.line(spelling))
            case "workers":
                workers = table.table(
                    key, f"tables such as [workers.reviewer]; their number is {names.WORKERS}"
                )
                project.worker_kinds.update(read_worker_kinds(workers))
            case _:
                project.defaults.update(_option(table, name, key))
    return project


def _parse(path: Path, source: Source) -> Table:
    try:
        # What is copied from a web page has no-break spaces, which TOML does not take for spaces.
        data = path.read_bytes() if path.is_file() else b""
        text = decode(data, lambda doubt: source.warnings.append(f"{path} {doubt}")).replace("\u00a0", " ")
        return Table(tomllib.loads(text), text, source)
    except OSError as error:
        cause = f"{error.strerror}. Check its permissions."
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cause = f'{error}. Each line is like rounds = 2 or model = "sonnet", with text in plain quotes.'
    except ValueError as error:
        cause = str(error)
    raise Refusal("bad_setting", f"{path} cannot be read: {cause}")


def _offer_model(table: Table, key: str, variable: str) -> None:
    table.source.offer(variable, table.value(key, str, "a model's name in quotes"), table.line(key))


def _option(table: Table, name: str, key: str) -> dict[str, object]:
    option = _ALL_OPTIONS[name]
    value = table.value(key, option.type, _OPTIONS[name])
    if value is None:  # "null" in quotes
        raise table.refusal(key, f"cannot be used. Give {_OPTIONS[name]}.")
    if name in ("rounds", "budget_usd") and value > option.default:
        table.ignore(
            key,
            f"A project can only lower a limit, and this one is {option.default:g}. Raise it with a flag.",
        )
        return {}
    if name == "copy_files" and (outside := next(filter(_leaves_the_workspace, value), None)):
        raise table.refusal(key, f"names {outside}, which is outside the workspace. Give a path inside it.")
    return {option.encode_name: value}


def _leaves_the_workspace(pattern: str) -> bool:
    path = PureWindowsPath(pattern)  # which knows both kinds of slash
    return bool(path.anchor) or ".." in path.parts
