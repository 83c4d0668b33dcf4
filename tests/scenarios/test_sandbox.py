"""The sandbox, with real bubblewrap, on folders, sockets and made-up secrets that each test creates."""

import json
import re
import shutil
import socket
import subprocess
import sys
import tarfile
import zipfile

import psutil
import pytest

from flower_ls.config.settings import resolve
from flower_ls.domain.options import Options
from flower_ls.domain.secrets import Secrets
from flower_ls.runtime.task.guards import guarded_shell
from flower_ls.testing import call, in_session, say, together
from flower_ls.workspace.sandbox import bubblewrap
from tests.client import Refused
from tests.lines import (
    BRIEF,
    GREETS,
    PINNED,
    bash,
    goal,
    is_repair,
    ruling,
    script,
    tools_of,
    without_work,
    write,
)
from tests.median import PYTHON, goal_of
from tests.processes import eventually, gone
from tests.projects import create, files_in, paths_under, repository

pytestmark = pytest.mark.scenario

ON = {"sandbox": True}
AS_A_USER = (
    "-c",
    "import os, sys; os.execvp('unshare', ['unshare', '--map-user=1000', '--map-group=1000', "
    "sys.executable, '-m', 'flower_ls', *sys.argv[1:]])",
)
COMMIT = "git -c user.name=A -c user.email=a@b commit -qm Work"


@pytest.fixture(autouse=True)
def _bubblewrap(unavailable):
    if not shutil.which("bwrap"):
        unavailable("bubblewrap is not installed")


def results(model, role="worker"):
    return [request.latest for request in model.requests_of(role)[1:]]


@pytest.fixture
def rules(project, home, tmp_path, environ):
    """A script that tries each rule, and prints the ones that do not hold."""
    repository(project, {"readme": ""})
    secrets = [
        ".ssh/id_test",
        ".config/gh/hosts.yml",
        ".npmrc",
        ".config/flower/notes.txt",
        ".docker/config.json",
    ]
    create(home, dict.fromkeys(secrets, "made-up-secret") | {".cache/pip/old": "old", "own/file": "visible"})
    environ["SSH_AUTH_SOCK"], environ["FLOWER_SANDBOX_WRITE"] = str(home / "agent"), "~/own"
    (agent := socket.socket(socket.AF_UNIX)).bind(str(home / "agent"))
    agent.listen()
    connect = f"python -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"{home}/agent\")'"
    allowed = [
        "touch ok",
        "touch .flower/ok",
        "touch /tmp/ok-$$",
        "touch ~/own/ok",
        "git status",
        "cat ~/own/file",
    ]
    allowed += ["cat ~/.cache/pip/old", "echo new > ~/.cache/pip/old", 'touch "$FLOWER_TMP/ok"', "mktemp"]
    refused = ["touch ~/bad", f"touch {tmp_path}/bad", "touch .git/bad", "mv .git moved", "touch ~/.ssh/bad"]
    refused += [
        "echo >> .flower/notes/*/goal.md",
        "mv .flower/notes .flower/moved",
        "mv .flower moved",
        connect,
    ]
    refused += [f"grep -rs made-up-secret ~/{name}" for name in secrets]
    refused += ["ls ~/.local/state/flower/workspaces/*/flower.db", "umount ~/.ssh", '[ "$SSH_AUTH_SOCK" ]']
    lines = [f"({each}) >/dev/null 2>&1 || echo REFUSED {number}" for number, each in enumerate(allowed)]
    lines += [f"({each}) >/dev/null 2>&1 && echo ALLOWED {number}" for number, each in enumerate(refused)]
    create(tmp_path, {"rules.sh": "\n".join([*lines, "echo tried all"])})
    yield f"bash {tmp_path}/rules.sh"
    agent.close()


@pytest.mark.parametrize("program", [("-m", "flower_ls"), AS_A_USER], ids=["as it is", "as an ordinary user"])
async def test_each_rule_holds_for_commands_scripts_file_tools_and_checks(
    connect, model, project, home, rules, program
):
    held = f'test "$({rules})" = "tried all"'
    reads = call("Read", file_path=str(home / ".ssh/id_test"))
    # The guards refuse a command that moves .git or .flower before the sandbox sees it.
    typed = [line for line in (project.parent / "rules.sh").read_text().splitlines() if "(mv " not in line]
    secrets = (
        ".config/gh/hosts.yml",
        ".npmrc",
        ".config/flower/notes.txt",
        ".docker/config.json",
        "own/file",
    )
    file_tools = together(
        *(call("Read", file_path=str(home / name)) for name in secrets),
        call("Glob", pattern="**/flower.db", path=str(home / ".local/state")),
        *(write(path, "") for path in (home / "bad", ".git/bad", ".flower/notes/bad", ".flower/by-tool")),
    )
    model.script = script(
        worker=[
            bash(rules),
            bash("\n".join(typed)),
            file_tools,
            bash("echo x > ~/outside"),
            reads,
            write(".vscode/settings.json", "{}"),
            say("Done."),
        ],
        judge=in_session(bash("echo judge > ok; rm readme; cat ok"), ruling()),
    )
    client = await connect(program=program)
    assert await client.run(goalMarkdown=goal_of(held), **ON) == ("done", "achieved")

    by_script, by_typed, by_tools, by_command, by_tool, _ = results(model)
    assert (by_script.strip(), by_typed.strip()) == ("tried all", "tried all")
    assert [each in by_tools for each in ("made-up-secret", "flower.db", "visible")] == [False, False, True]
    assert not [path for path in paths_under(project.parent) if path.name == "bad"]
    assert (project / ".flower/by-tool").exists()
    assert f"sandbox, which blocked: {home}/outside." in by_command
    assert ("made-up-secret" in by_tool, f"blocked: {home}/.ssh/id_test." in by_tool) == (False, True)
    assert f"kept the worker from {home}/outside." in str(client.seen("event", code="sandbox"))
    assert results(model, "judge")[0].strip() == "judge"
    assert files_in(project) == {"readme": "", "ok": "", ".vscode/settings.json": "{}"}
    assert ((home / ".cache/pip/old").read_text(), (home / "own/ok").exists()) == ("old", True)


async def test_without_the_sandbox_those_rules_do_not_hold(rules, project, environ):
    create(project, {".flower/notes/task/goal.md": ""})
    printed = subprocess.check_output(rules, shell=True, cwd=project, env=environ, text=True)
    assert printed.count("ALLOWED") >= 12


async def test_a_home_of_links_and_paths_that_the_user_adds(host, model, project, home, environ):
    repository(project, {})
    create(home, {"dotfiles/kube": "made-up-secret", ".kube/own": "", ".config/flower/notes.txt": ""})
    (home / ".kube/config").symlink_to("../dotfiles/kube")
    (home / ".pypirc").symlink_to("/dev/null")
    tries = "echo > /dev/null && git config a.b c && ! mv ~/.config ~/moved && ! grep secret ~/dotfiles/kube"
    model.script = script(worker=[bash(f"{tries} && echo all as wanted"), say("Done.")])
    client = await host.connect(environ | {"FLOWER_SANDBOX_WRITE": f"~:{project}/.git:~/none"})
    await client.run(workflow="quick", **ON)
    assert "all as wanted" in results(model)[0]
    assert "none, which does not exist" in client.seen("event", code="settings")[0]["text"]


async def test_the_home_folder_is_refused_as_a_workspace(host, project, environ):
    with pytest.raises(Refused, match="home folder"):
        await (await host.connect(environ | {"HOME": str(project)})).run(**ON)


@pytest.mark.parametrize(
    ("given", "output", "blocked"),
    [
        ("grep EROFS fs.js", "fs.js:3: if (error.code === 'EROFS') skip('cache/dir')", None),
        ("grep '~/.npmrc' README.md", "Put it in ~/.npmrc", None),
        ("cat missing.txt", "cat: missing.txt: No such file or directory", None),
        ("cd ~ && cat .ssh/id", "cat: .ssh/id: No such file or directory", "home/.ssh/id"),
        (
            "git add .",
            "fatal: Unable to create '.git/index.lock': Read-only file system",
            "project/.git/index.lock",
        ),
    ],
)
def test_an_error_is_the_sandboxs_only_if_the_policy_explains_it(
    project, home, bare_environ, given, output, blocked
):
    repository(project, {})
    create(home, {".npmrc": "", ".ssh/id": ""})
    shell = guarded_shell(
        [project], home / "scratch", resolve(project, bare_environ), Options(**ON), Secrets()
    )
    assert shell.sandbox.blocked(given, output) == ([str(project.parent / blocked)] if blocked else [])


async def test_a_file_tool_cannot_write_a_path_that_the_user_made_read_only(host, model, project, environ):
    (project / "frozen").mkdir()
    model.script = script(worker=[write("frozen/file", ""), say("Done.")])
    await (await host.connect(environ | {"FLOWER_SANDBOX_READ": str(project / "frozen")})).run(
        workflow="quick", **ON
    )
    assert (files_in(project), "sandbox, which blocked" in results(model)[0]) == ({}, True)


async def test_a_blocked_check_and_a_service_and_a_setup_command(client, model, project, home):
    repository(project, {"readme": ""})
    serve = "touch ~/served; python -m http.server $PORT"
    saves = 'echo proof > "$FLOWER_EVIDENCE/page.txt"'
    markdown = goal_of("touch ~/checked") + f"- It serves\n  - serve: `{serve}`\n  - run: `{saves}`\n"
    model.script = script(worker=[bash(f"touch {project}/escaped made .flower/made"), say("Done.")])
    options = {"worktree": True, "setupCommand": "touch ready; ! touch ~/set-up", "rounds": 1}
    assert await client.run(goalMarkdown=markdown, **options, **ON) == ("stopped", "rounds")
    blocked, served = client.verdicts[0]["checks"]
    assert f"The sandbox blocked {home}/checked." in blocked["reason"]
    assert (served["state"], len(served["evidence"])) == ("achieved", 1)
    assert [path.name for path in sorted(home.iterdir())] == [".cache", ".local"]
    await client.flower("apply")
    assert (files_in(project), (project / ".flower/made").exists()) == ({"readme": "", "made": ""}, True)


@pytest.mark.parametrize("worktree", [False, True])
async def test_with_leave_to_commit_hooks_and_config_stay_read_only(client, model, project, worktree):
    repository(project, {"readme": ""})
    config = (project / ".git/config").read_text()
    tries = "git config core.pager evil; touch $(git rev-parse --git-common-dir)/hooks/pre-commit"
    model.script = script(
        worker=[bash(f"touch a; git add a && {COMMIT} && git log --oneline; {tries}"), say("Done.")]
    )
    await client.run(workflow="quick", allowGit=["commit"], worktree=worktree, **ON)
    assert " Work\n" in results(model)[0]
    assert ((project / ".git/config").read_text(), (project / ".git/hooks/pre-commit").exists()) == (
        config,
        False,
    )


@pytest.mark.parametrize("has_overlay", [True, False])
async def test_real_work(
    client, model, project, home, tmp_path, unavailable, environ, monkeypatch, has_overlay
):
    if not (chromium := shutil.which("chromium")) or not (npm := shutil.which("npm")):
        unavailable("Chromium or npm is missing.")
    found = await bubblewrap.require_bubblewrap(environ)
    monkeypatch.setitem(bubblewrap._working, found.path, found._replace(has_overlay=has_overlay))
    create(home, {".cache/old": "", ".npm/old": ""})
    create(project, {**PYTHON, "package.json": "{}", "index.html": "<p>served</p>"})
    with zipfile.ZipFile(tmp_path / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "print('from the wheel')")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr(
            "tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    manifest = json.dumps({"name": "tiny", "version": "1.0.0"})
    create(
        tmp_path, {"package/package.json": manifest, "package/index.js": "console.log('from the tarball')"}
    )
    with tarfile.open(tmp_path / "tiny.tgz", "w:gz") as tarball:
        tarball.add(tmp_path / "package", "package")
    wheels = f"uv venv -q -p {sys.executable} && uv pip install -q --offline {tmp_path}/*.whl"
    packages = f"PATH={npm.rpartition('/')[0]}:$PATH; npm install --offline --no-audit {tmp_path}/tiny.tgz"
    server = "python -u -m http.server -b 127.0.0.1 0 > /tmp/log 2>&1"
    address = "$(grep -o 'http://[0-9.:]*' /tmp/log)"
    steps = {
        f"{wheels} && .venv/bin/python -m tiny": "from the wheel",
        f"{packages} && node -r tiny -e 0": "from the tarball",
        "python -m pytest -q tests/test_mean.py": "1 passed",
        f"{server} & until grep port /tmp/log; do sleep 0.1; done": "port",
        f"{chromium} --headless --no-sandbox --dump-dom {address} 2>&1 | grep served": "<p>served",
    }
    steps = steps if has_overlay else dict(list(steps.items())[:2])
    model.script = script(worker=[*map(bash, steps), say("Done.")])
    await client.run(workflow="quick", **ON)
    for wanted, result in zip(steps.values(), results(model), strict=True):
        assert wanted in result
    assert [path.name for name in (".cache", ".npm") for path in (home / name).iterdir()] == ["old", "old"]


async def test_proof_and_the_original_files(client, model, project):
    def run_the_original(request):
        return bash(f"{re.search('before it: (.+)', request.latest)[1]} grep 2.5 tests/test_median.py")

    def read_the_diff(request):
        return call("Read", file_path=re.search(r"\S+/change\.diff", request.opening)[0])

    repository(project, PYTHON)
    cheat = bash("sed -i s/2.5/3/ tests/test_median.py")
    model.script = script(
        worker=[cheat, call("original_files"), run_the_original, say("Done.")],
        judge=in_session(read_the_diff, ruling()),
    )
    await client.run(goalMarkdown=goal_of("python -m pytest -q"), rounds=1, **ON)
    assert "== 2.5" in results(model)[2]
    assert "diff --git" in results(model, "judge")[0]
    [verdict] = client.verdicts
    assert [each["kind"] for each in verdict["findings"]] == ["original_tests_fail"]
    assert verdict["checks"][0]["tests"]["fixed"] == 1


async def test_stop_lets_a_command_clean_up_and_leaves_no_process(client, model, project, home):
    command = "trap 'touch cleaned; exit' TERM; setsid sleep 600 & echo > began; sleep 601 & wait"
    await client.flower("start", prompt="Greet", options={"goalMarkdown": goal_of(command), **ON})
    await eventually((project / "began").exists)
    tree = psutil.Process().children(recursive=True)
    await client.flower("stop")
    await gone(*tree)
    assert (project / "cleaned").exists()
    assert not list(home.glob(".local/state/flower/workspaces/*/scratch/*"))


async def test_the_clarifier_tries_a_command_in_a_copy_without_network(client, model, project):
    create(project, {"bug.txt": "the fault"})
    address = f'("127.0.0.1", {model.url.rpartition(":")[2]})'
    reach = f"python -c 'import socket; socket.create_connection({address})'"
    tries = together(
        call("try_command", command="cat bug.txt; rm bug.txt"), call("try_command", command=reach)
    )
    model.script = without_work(clarifier=in_session(tries, BRIEF))
    await client.flower("start", prompt="Greet", options=ON)
    assert (await client.next("question", kind="approval"))["proposal"]["sandbox"]
    assert all(each in results(model, "clarifier")[0] for each in ("the fault", "ConnectionRefusedError"))
    assert "try_command" in tools_of(model.requests_of("goal_setter")[0])
    assert files_in(project) == {"bug.txt": "the fault"}


@pytest.mark.parametrize(("tried", "repairs"), [(GREETS["run"], 0), ("cat other.txt", 1)])
async def test_a_failure_that_the_goal_setter_has_seen_is_not_shown_again(client, model, tried, repairs):
    model.script = script(goal_setter=[call("try_command", command=tried), goal()])
    assert await client.run(**ON) == ("done", "achieved")
    assert sum(map(is_repair, model.requests)) == repairs


async def test_the_approval_switches_it(client, model, home):
    model.script = without_work(goal_setter=goal({**GREETS, "run": "! touch ~/outside && echo hello"}))
    await client.flower("start", prompt="Greet")
    question = await client.next("question", kind="approval")
    assert "Sandbox: Off." in question["text"]
    await client.flower("answer", questionId=question["questionId"], text="Sandbox on")
    assert "Sandbox: On." in (await client.answer("approval", option="approve"))["text"]
    assert await client.outcome() == ("done", "achieved")


@pytest.mark.parametrize(
    ("bwrap", "said"),
    [
        (None, "Install bubblewrap"),
        ("echo No permissions >&2; exit 1", "No permissions"),
        ("exec sleep 600", "within"),
    ],
)
async def test_a_sandbox_that_cannot_start_is_refused_at_once(
    host, model, project, environ, tmp_path, monkeypatch, bwrap, said
):
    monkeypatch.setattr(bubblewrap, "PROBE_S", 0.1 if said == "within" else 60)
    (tmp_path / "bin").mkdir()
    for name in ("git", "bash"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    if bwrap:
        create(tmp_path, {"bin/bwrap": f"#!/bin/sh\nPATH=/usr/bin:/bin\n{bwrap}"})
        (tmp_path / "bin/bwrap").chmod(0o755)
    client = await host.connect(environ | {"PATH": str(tmp_path / "bin"), "FLOWER_SANDBOX": "1"})
    with pytest.raises(Refused, match=said) as refused:
        await client.run(goalMarkdown=PINNED)
    assert (refused.value.code, model.requests, list(project.iterdir())) == ("no_sandbox", [], [])
    findings = (await client.flower("doctor", request=False))["findings"]
    assert [each["state"] for each in findings if each["name"] == "sandbox"] == ["problem"]


async def test_a_workspace_can_only_tighten_it(host, model, project, home, environ):
    create(home, {".config/flower/.env": "FLOWER_SANDBOX=1\n"})
    create(project, {".env": f"FLOWER_SANDBOX_WRITE={home}\n", "flower.toml": "sandbox = false\n"})
    model.script = script(worker=[bash("touch ~/outside"), say("Done.")])
    client = await host.connect()
    await client.run(workflow="quick")
    assert ((home / "outside").exists(), len(client.seen("event", code="settings"))) == (False, 2)
