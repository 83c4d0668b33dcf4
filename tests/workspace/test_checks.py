"""Check commands: their limits, their environment and their processes."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import anyio
import psutil
import pytest

from flower_ls.domain.goal import Check
from flower_ls.workspace import processes
from flower_ls.workspace.processes import Shell, keeper
from flower_ls.workspace.processes.checks import check_runner
from flower_ls.workspace.processes.keeper import descendants
from flower_ls.workspace.processes.tree import process_tree
from tests.processes import eventually, gone, is_running, process_in

ESCAPES = "(trap '' TERM; setsid sleep 600 & echo $! > pid) ; "


@pytest.fixture
def run(project, bare_environ, tmp_path):
    async def run(command, **fields):
        check = Check(id="c1", text="Text", line=1, run=command, **fields)
        async with check_runner(Shell(project, bare_environ, tmp_path / "s"), 60) as examiner:
            ran, _ = await examiner.run(check)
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
    monkeypatch.setattr(processes, "MAX_OUTPUT_BYTES", 1 << 20)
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
    script = (
        "import sys, flower_ls.workspace.processes.keeper as k; "
        "k.keep(sys.argv[1], sys.argv[2:], adopts=False)"
    )
    with process_tree(tmp_path / "s") as tree:
        tree.admit(bare_environ)
        command = [
            sys.executable,
            "-c",
            script,
            tree.folder,
            shutil.which("bash"),
            "-c",
            ESCAPES + "sleep 600",
        ]
        with subprocess.Popen(command, cwd=project, env=bare_environ) as process:
            escaped = await process_in(project / "pid")
            await eventually(lambda: escaped not in psutil.Process(process.pid).children(recursive=True))
            tree.end()
        assert not is_running(escaped)


async def test_survivors_are_ended_even_if_their_keeper_was_killed(
    bystander, project, bare_environ, tmp_path
):
    with process_tree(tmp_path / "s") as tree:
        tree.admit(bare_environ)
        command = tree.command(shutil.which("bash"), "-c", ESCAPES + "sleep 600")
        with subprocess.Popen(command, cwd=project, env=bare_environ) as process:
            escaped = await process_in(project / "pid")
            os.kill(process.pid, signal.SIGKILL)
        assert is_running(escaped)
    await gone(escaped)


@pytest.mark.parametrize(
    "pieces", [["3 \x1b[", "1mpassed\x1b", "[0m in"], ["3 \x1b]8;;http://a", "\x1b\\passed in"]]
)
def test_an_escape_sequence_is_removed_wherever_the_stream_splits_it(pieces):
    output = processes.Output("3 passed in")
    for piece in pieces:
        output.add(piece.encode())
    assert (output.found, str(output)) == (True, "3 passed in")


@pytest.mark.slow
async def test_time_for_which_the_host_is_frozen_does_not_count(project, bare_environ, tmp_path):
    """The check freezes the event loop's process for longer than its limit."""
    thaw = f"(sleep 3; kill -CONT {os.getpid()}; touch thawed) &"
    freezes = f"{thaw} kill -STOP {os.getpid()}; until [ -e thawed ]; do sleep 0.05; done"
    shell = Shell(project, bare_environ, tmp_path / "s")
    assert await shell.run(freezes, processes.Output(), 2.5) == processes.Exit(0)


@pytest.mark.parametrize("orphan", ["sleep 600", "setsid sleep 600"], ids=["in the group", "out of reach"])
async def test_an_orphan_that_cannot_be_found_does_not_hold_the_check(
    run, project, tmp_path, monkeypatch, orphan
):
    """As on macOS: there is no subreaper, and the environment of a system program is hidden."""
    source = (
        Path(keeper.__file__).read_text().replace("adopts=prctl(_PR_SET_CHILD_SUBREAPER, 1)", "adopts=False")
    )
    (tmp_path / "keeper.py").write_text(source)
    monkeypatch.setattr(keeper, "__file__", str(tmp_path / "keeper.py"))
    ran = await run(f"env -i {orphan} & echo $! > pid; sleep 0.1; echo out", expect="out", timeout=30)
    assert (ran.failure, ran.timed_out) == (None, False)
    with suppress(psutil.NoSuchProcess):
        left = await process_in(project / "pid")
        if "setsid" in orphan:
            left.kill()
        await gone(left)


@pytest.mark.skipif(sys.platform != "linux", reason="Only the sandbox needs it.")
def test_the_keeper_finds_a_program_below_its_wrapper():
    command = ["bash", "-c", "bash -c 'echo $$; read line'; true"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as wrapper:
        program = int(wrapper.stdout.readline())
        assert descendants(wrapper.pid) == [program]
        assert {wrapper.pid, program} <= {*descendants(os.getpid())}
    assert descendants(wrapper.pid) == []
