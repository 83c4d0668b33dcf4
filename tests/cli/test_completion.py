"""Completion, in a real bash."""

import asyncio

import pytest

from flower_ls.cli.arguments import complete, completer
from flower_ls.cli.main import program
from tests.cli.program import ENTER, Program


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("st", "plain,status plain,stop"),
        ("-v -w here un", "plain,undo"),
        ("--bud", "plain,--budget"),
        ("--json undo --re", "plain,--redo"),
        ("--permissions a", "plain,auto plain,ask"),
        ("-w st", "dir,st"),
        ("diff st", "file,st"),
        ("'Fix it' --workt", "plain,--worktree"),
    ],
)
def test_what_is_offered(monkeypatch, typed, offered):
    monkeypatch.setenv("COMP_WORDS", f"flower-ls {typed}")
    monkeypatch.setenv("COMP_CWORD", str(typed.replace("Fix it", "").count(" ") + 1))
    assert complete("bash_complete", program).split() == offered.split()


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_the_other_shells_call_back(shell):
    assert f"_FLOWER_LS_COMPLETE={shell}_complete" in completer(shell, program).source()


async def test_tab_completes_in_bash(project, bare_environ):
    (project / "orders.py").touch()
    bash = await Program.on_terminal(
        ["--norc"], 200, command=["bash"], cwd=project, env={**bare_environ, "TERM": "dumb", "PS1": "ready> "}
    )
    await bash.answer("ready> ", 'eval "$(flower-ls completion bash)"')
    await bash.expect("ready> ")
    bash.type("flower-ls und\t--dry\tord\t")
    await bash.expect("flower-ls undo --dry-run orders.py")
    bash.type("\x15exit" + ENTER)
    assert await asyncio.wait_for(bash.process.wait(), 40) == 0
