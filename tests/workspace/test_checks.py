"""Check commands: their limits, their environment and their processes."""

import os
import shutil
import signal
import subprocess
import sys

import anyio
import psutil
import pytest

from flower_ls.domain.goal import Check
from flower_ls.workspace import commands
from flower_ls.workspace.checks import examining
from flower_ls.workspace.commands import Shell
from flower_ls.workspace.leash import leashed
from tests.processes import eventually, gone, is_running, process_in

ESCAPES = "(trap '' TERM; setsid sleep 600 & echo $! > pid) ; "


@pytest.fixture
def run(project, bare_environ, tmp_path):
    async def run(command, **fields):
        check = Check(id="c1", text="Text", line=1, run=command, **fields)
        async with examining(Shell(project, bare_environ, tmp_path / "s"), 60) as examiner:
            ran = await examiner.run(check)
        assert list((tmp_path / "s").iterdir()) == []
        return ran

    return run


@pytest.mark.parametrize(
    ("command", "expect", "exit_code", "passes"),
    [
        ("echo a.c", "a.c", 0, True),
        ("echo abc", "a.c", 0, False),
        ("echo found >&2", "found", 0, True),
        ("echo found; exit 3", "found", 3, False),
        ("kill -9 $$", None, 137, False),
        ("kill 0", None, 143, False),
        ("yes | head -1", "y", 0, True),
        (r"printf '\xff\xe4'; printf '\xb8\xad'", "中", 0, True),
        ('cat; touch "$FLOWER_TMP/x" && [[ $CI$NO_COLOR == 11 ]] && pwd', "project", 0, True),
    ],
)
async def test_passing(run, command, expect, exit_code, passes):
    ran = await run(command, expect=expect)
    assert (ran.exit_code, ran.failure is None) == (exit_code, passes)


async def test_the_expected_text_is_found_in_the_part_that_is_not_kept(run):
    ran = await run("echo first; seq 300000; echo last", expect="\n149999\n150000\n")
    assert ran.failure is None
    assert (ran.output[:5], ran.output[-5:], len(ran.output) < 17_000) == ("first", "last\n", True)
    assert "characters left out" in ran.output


async def test_endless_output_is_ended(run, monkeypatch):
    monkeypatch.setattr(commands, "MAX_OUTPUT_BYTES", 1 << 20)
    ran = await run("yes")
    assert (ran.exit_code, "printed more than" in ran.failure) == (None, True)


async def test_a_command_that_overruns_its_time_is_ended(run):
    ran = await run("trap '' TERM; sleep 600", timeout=0.2)
    assert (ran.exit_code, ran.failure) == (None, "The command timed out after 0.2 s and was ended.")
    assert psutil.Process().children() == []


async def test_what_a_command_leaves_running_is_ended(run, project):
    assert (await run(ESCAPES + "true")).failure is None
    assert not psutil.pid_exists(int((project / "pid").read_text()))


async def test_cancelling_ends_the_whole_tree(run, project):
    async with anyio.create_task_group() as group:
        group.start_soon(run, ESCAPES + "sleep 600")
        escaped = await process_in(project / "pid")
        group.cancel_scope.cancel()
    assert not is_running(escaped)


@pytest.fixture
def bystander(unavailable, bare_environ):
    """A process that is not the task's. A sweep reads environments, so it needs a namespace of its own."""
    if psutil.Process(1).cmdline()[3:4] != ["sealed"]:
        unavailable("This needs a PID namespace of its own, which ./dev test makes on Linux.")
    with subprocess.Popen(["sleep", "600"], env={**bare_environ, "FLOWER_KEPT_BY": "another"}) as process:
        yield
        assert process.poll() is None
        process.kill()


async def test_without_a_subreaper_the_marker_finds_the_survivors(bystander, project, bare_environ, tmp_path):
    script = "import sys, flower_ls.workspace.keeper as k; k.keep(sys.argv[1], sys.argv[2:], adopts=False)"
    with leashed(tmp_path / "s", bare_environ) as leash:
        command = [
            sys.executable,
            "-c",
            script,
            leash.folder,
            shutil.which("bash"),
            "-c",
            ESCAPES + "sleep 600",
        ]
        with subprocess.Popen(command, cwd=project, env=bare_environ) as keeper:
            escaped = await process_in(project / "pid")
            await eventually(lambda: escaped not in psutil.Process(keeper.pid).children(recursive=True))
            leash.let_go()
        assert not is_running(escaped)


async def test_survivors_are_ended_even_if_their_keeper_was_killed(
    bystander, project, bare_environ, tmp_path
):
    with leashed(tmp_path / "s", bare_environ) as leash:
        command = leash.command(shutil.which("bash"), "-c", ESCAPES + "sleep 600")
        with subprocess.Popen(command, cwd=project, env=bare_environ) as keeper:
            escaped = await process_in(project / "pid")
            os.kill(keeper.pid, signal.SIGKILL)
        assert is_running(escaped)
    await gone(escaped)
