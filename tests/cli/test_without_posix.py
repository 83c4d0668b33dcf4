"""The command line as on Windows, by simulation."""

import sys
from pathlib import Path

import pytest

from tests.cli.program import CTRL_C
from tests.cli.scripts import ASK, BRIEF, PROMPT, Held, task

pytestmark = pytest.mark.scenario

COMMAND = [sys.executable, "-P", str(Path(__file__).with_name("without_posix.py"))]


async def test_lines_are_read_and_signals_caught(cli, model):
    cli.flags, cli.environ["TERM"] = [], "dumb"
    model.script = task(clarifier=[ASK, held := Held(BRIEF)])
    program = await cli.terminal(PROMPT, command=COMMAND)
    await program.answer("Enter skips", "2")
    await held.reached()
    await program.answer("→ French", "Use capitals")
    await program.expect("Use capitals  queued")

    program.type(CTRL_C)
    await program.expect("Ctrl-C stops the task")
    program.type(CTRL_C)

    ended = await program.end()
    assert (ended.code, "Stopped: at your request" in ended.out, "detaches" in ended.out) == (
        130,
        True,
        False,
    )


@pytest.mark.slow
async def test_it_ends_although_its_input_does_not(cli, model):
    model.script = task(clarifier=[ASK, BRIEF])
    program = await cli.start(PROMPT, "--clarify-only", command=COMMAND)
    program.type("2\n")

    ended = await program.end()
    assert (ended.code, "→ French" in ended.out, ended.err) == (0, True, "")
