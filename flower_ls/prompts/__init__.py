"""Loads the roles' prompts and the runtime's messages, which are Markdown files under prompts/."""

import json
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from flower_ls.domain.text import fenced

if TYPE_CHECKING:
    import jinja2

_PROMPTS = Path(__file__).parent


@cache
def prompt(name: str) -> str:
    """Returns a system prompt. It has no variables, since any change would invalidate the prompt cache."""
    return (_PROMPTS / f"{name}.md").read_text(encoding="utf-8")


def message(name: str, /, **values: object) -> str:
    """Renders a template from prompts/messages/. A missing value is an error; values stay plain text."""
    return templates().get_template(f"{name}.md").render(**values).strip("\n")


@cache
def templates() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PROMPTS / "messages"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters["fenced"] = fenced
    environment.filters["tojson"] = partial(json.dumps, ensure_ascii=False)
    return environment
