"""The architecture page agrees with the source tree, and with the layers that import-linter enforces."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")


def test_the_page_lists_the_runtimes_layers_in_order_and_there_are_at_most_eight():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    [contract] = (each for each in contracts if each.get("containers") == ["flower_ls.runtime"])
    table = PAGE.split("| Part | Job |")[1].split("\n\n")[0]
    assert re.findall(r"^\| `(\w+)/` ", table, re.MULTILINE) == contract["layers"]
    assert contract["exhaustive"]
    assert len(contract["layers"]) <= 8


def test_every_module_and_prompt_that_the_page_names_exists():
    files = [f"/{path.relative_to(ROOT).as_posix()}" for path in (ROOT / "flower_ls").rglob("*")]
    named = set(re.findall(r"`([a-z_/]+\.py|prompts/[a-z_/]+\.md)`", PAGE))
    assert named
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []
