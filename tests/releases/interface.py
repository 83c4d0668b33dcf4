"""Lists the public interface, one fact a line. Run this file to print it for a release."""

import inspect
import json
import re
from pathlib import Path

import flower_ls
import flower_ls.testing
from flower_ls.cli.commands import NAMES, load
from flower_ls.cli.exits import Exit
from flower_ls.config import names

ROOT = Path(flower_ls.__file__).parent.parent
REQUIRED = " is required"


def facts():
    return {*python(), *command_line(), *protocol(), *settings()}


def python():
    """A class's attribute is public if the manual names it. In `flower_ls.testing` all are."""
    documented = set(re.findall(r"[`. ](\w+)[`(]", (ROOT / "docs/python-api.md").read_text()))
    for module in (flower_ls, flower_ls.testing):
        for name in module.__all__:
            yield from signature(path := f"{module.__name__}.{name}", value := getattr(module, name))
            for attribute, member in vars(value).items() if inspect.isclass(value) else ():
                if attribute[0] != "_" and (module is flower_ls.testing or attribute in documented):
                    yield from signature(f"{path}.{attribute}", member)


def signature(path, value):
    yield path
    if inspect.isclass(value) and issubclass(value, Exception):
        value = value.__init__
    if not (inspect.isclass(value) or inspect.isfunction(value)):
        return
    for position, each in enumerate(inspect.signature(value).parameters.values()):
        is_variadic = each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        yield f"{path}: {each.name}"
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"{path}: {each.name} is argument {position}"
        if each.default is each.empty and not is_variadic:
            yield f"{path}: {each.name}{REQUIRED}"


def command_line():
    yield from (f"exit code {code.value}" for code in Exit)
    for name in NAMES:
        yield f"flower-ls {name}"
        for param in load(name).params:
            flags = [flag for flag in (*param.opts, *param.secondary_opts) if flag.startswith("-")]
            yield from (f"flower-ls {name}: {flag}" for flag in flags)


def protocol(*, of_outputs=False):
    """Says which fields of the params are required, or with `of_outputs` which that the server sends."""
    schema = json.loads((ROOT / "docs/protocol.schema.json").read_text())

    def fields(owner, path, node, is_input):
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
        yield from (f"{owner}: {path} may be {value}" for value in node.get("enum", ()))
        for inner in (*node.get("anyOf", ()), node.get("items"), node.get("additionalProperties")):
            if isinstance(inner, dict):
                yield from fields(owner, path, inner, is_input)
        for name, inner in node.get("properties", {}).items():
            yield f"{owner}: {path}.{name}"
            if is_input != of_outputs and name in node.get("required", ()):
                yield f"{owner}: {path}.{name}{REQUIRED}"
            yield from fields(owner, f"{path}.{name}", inner, is_input)

    for method, request in schema["requests"].items():
        yield method
        yield from fields(method, "params", request["params"], True)
        yield from fields(method, "result", request["result"], False)
    for method, params in schema["notifications"].items():
        yield method
        yield from fields(method, "params", params, False)


def settings():
    yield from (f"variable {name}" for name in names.ALL)
    contributes = json.loads((ROOT / "editor/vscode/package.json").read_text())["contributes"]
    yield from (f"VS Code command {each['command']}" for each in contributes["commands"])
    yield from (f"VS Code setting {name}" for name in contributes["configuration"]["properties"])


def breaks(released, now):
    """What was removed, and what a released call must newly pass."""
    removed = {fact for fact in released - now if not fact.endswith(REQUIRED)}
    demanded = {f for f in now - released if f.endswith(REQUIRED) and f.partition(": ")[0] in released}
    return sorted(removed | demanded)


def unreadable(released):
    """The new required fields of released results, which a daemon that is still running would not send."""
    required = {fact.removesuffix(REQUIRED) for fact in protocol(of_outputs=True) if fact.endswith(REQUIRED)}

    def is_in_released_object(fact):
        parent = fact.rpartition(".")[0]
        return any(each.startswith(f"{parent}.") for each in released)

    return sorted(filter(is_in_released_object, required - released))


if __name__ == "__main__":
    print(*sorted(facts()), sep="\n")
