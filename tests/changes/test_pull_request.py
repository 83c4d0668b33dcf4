"""Pushes to a local bare remote. The real `gh` and `glab` talk to stand-ins for their APIs."""

import shutil
from pathlib import Path

import pytest
from aiohttp import web

from flower_ls.domain import entries as e
from flower_ls.domain.errors import Refusal
from flower_ls.runtime.delivery import pull_request, report
from tests.projects import LINES, change, create, git, hook, identify, repository

pytestmark = pytest.mark.slow

TOOLS = Path(__file__).parents[2] / ".tools/gh/bin"


@pytest.fixture
def remote(tmp_path, project, home):
    identify(home)
    repository(project, {"a.txt": LINES})
    git(tmp_path, "clone", "-q", "--bare", str(project), "remote.git")
    git(project, "remote", "add", "origin", str(tmp_path / "remote.git"))
    git(project, "fetch", "-q")
    return tmp_path / "remote.git"


@pytest.fixture
def only(tmp_path, bare_environ, unavailable):
    """Leaves only git, bash and the named tool on the PATH."""

    def only(*names):
        (folder := tmp_path / "bin").mkdir()
        for name in ("git", "bash", *names):
            found = shutil.which(name, path=TOOLS) or shutil.which(name) or unavailable(f"{name} is missing.")
            (folder / name).symlink_to(found)
        bare_environ["PATH"] = str(folder)

    return only


@pytest.fixture
async def task(bench, remote):
    async with (await bench.start()).command() as folder:
        change(folder / "a.txt", "line 5", "five")
    return bench


async def publish(bench, remote=None):
    proposal = await pull_request.prepare(bench.task, bench.run.settings, remote, None)
    return proposal, *await pull_request.publish(bench.task, proposal)


@pytest.fixture
async def api():
    """Starts a server whose `answer` gets each request's path and JSON, and returns the reply's."""
    runners = []

    async def start(answer, socket=None):
        async def handle(request):
            return web.json_response(
                answer(request.path, await request.json() if request.can_read_body else {})
            )

        runners.append(runner := web.ServerRunner(web.Server(handle)))
        await runner.setup()
        await (web.UnixSite(runner, socket) if socket else web.TCPSite(runner, "127.0.0.1", 0)).start()
        return runner.addresses[0]

    yield start
    for runner in runners:
        await runner.cleanup()


def hosted_at(project, remote, url):
    git(project, "remote", "set-url", "origin", url)
    git(project, "remote", "set-url", "--push", "origin", str(remote))


async def test_gh_opens_a_draft_with_the_report_as_its_body(
    task, project, remote, home, bare_environ, only, api
):
    made, url = [], "http://github.localhost/acme/shop/pull/7"

    def answer(_path, body):
        if "createPullRequest" in body["query"]:
            made.append(body["variables"]["input"])
            return {"data": {"createPullRequest": {"pullRequest": {"id": "P", "url": url}}}}
        if "pullRequests" in body["query"]:
            found = {"url": url, "state": "OPEN", "headRefName": "five", "baseRefName": "main"}
            return {"data": {"repository": {"pullRequests": {"nodes": [found for _ in made]}}}}
        shop = {"id": "R", "name": "shop", "owner": {"login": "acme"}, "defaultBranchRef": {"name": "main"}}
        return {"data": {"repository": shop}}

    only("gh")
    create(
        home, {".config/gh/config.yml": f"version: 1\nhttp_unix_socket: {await api(answer, home / 'api')}\n"}
    )
    bare_environ |= {"GH_HOST": "github.localhost", "GH_TOKEN": "made-up", "GH_TELEMETRY": "false"}
    hosted_at(project, remote, "http://github.localhost/acme/shop.git")
    await task.commit("five", "--Spell `five`")

    proposal, _, opened = await publish(task)
    assert opened == url
    assert git(remote, "rev-parse", "five") == git(project, "rev-parse", "HEAD")
    wanted = {"draft": True, "title": "--Spell `five`", "body": proposal.body, "headRefName": "five"}
    assert made[0].items() >= {**wanted, "baseRefName": "main"}.items()
    assert "modified `a.txt`" in proposal.body
    assert "## Next" not in proposal.body
    task.task.record(e.StatusChanged(status="done", reason="unjudged"))
    assert "flower-ls pr" not in (await report.build(task.task, str)).markdown

    _, message, again = await publish(task)
    assert (again, len(made), "already has a pull request" in message) == (url, 1, True)


async def test_glab_opens_a_draft_merge_request(task, project, remote, home, bare_environ, only, api):
    made = []

    def answer(path, body):
        made.extend([body] if path.endswith("/merge_requests") else [])
        shop = {
            "id": 1,
            "path_with_namespace": "acme/shop",
            "default_branch": "main",
            "merge_requests_enabled": True,
            "http_url_to_repo": "http://gitlab.localhost/acme/shop.git",
        }
        return {"id": 1, "iid": 7, "web_url": f"http://{host}/acme/shop/-/merge_requests/7"} if body else shop

    only("glab")
    host = f"127.0.0.1:{(await api(answer))[1]}"
    settings = (
        f"telemetry: false\nhosts:\n  gitlab.localhost:\n    api_host: {host}\n    api_protocol: http\n"
    )
    create(home, {".config/glab-cli/config.yml": f"{settings}    token: made-up\n"})
    (home / ".config/glab-cli/config.yml").chmod(0o600)
    hosted_at(project, remote, "http://gitlab.localhost/acme/shop.git")
    await task.commit("five", "Spell five")

    proposal, _, url = await publish(task)
    assert url.endswith("/merge_requests/7")
    wanted = {"title": "Draft: Spell five", "source_branch": "five", "target_branch": "main"}
    assert made[0].items() >= {**wanted, "description": proposal.body}.items()


async def test_without_a_tool_the_branch_is_pushed_and_the_user_gets_the_body(task, remote, only):
    only()
    await task.commit("five")
    proposal, message, url = await publish(task)
    assert (url, proposal.commits, git(remote, "branch")) == (None, ("Work",), "  five\n* main\n")
    assert "install `gh`" in message
    assert "Pushed `five` to `origin`." in (await report.build(task.task, str)).top


async def test_refusals_leave_both_repositories_as_they_were(task, project, remote, only):
    async def refused(words, name=None):
        before = [git(each, "for-each-ref") + git(each, "config", "--list") for each in (project, remote)]
        with pytest.raises(Refusal, match=words):
            await publish(task, name)
        assert [
            git(each, "for-each-ref") + git(each, "config", "--list") for each in (project, remote)
        ] == before

    only()
    await refused("uncommitted changes.*a.txt.*commit --branch")
    await task.commit()
    await refused("on main.*git switch -c")
    git(project, "switch", "-qc", "trunk")
    git(remote, "branch", "trunk", "main")
    git(remote, "symbolic-ref", "HEAD", "refs/heads/trunk")
    await refused("on trunk")
    git(project, "switch", "-qc", "five")
    await refused("--remote: origin", "nowhere")
    hook(project, "pre-push", "echo Not today; exit 1")
    await refused("(?s)could not be pushed.*Not today")
    (project / ".git/hooks/pre-push").unlink()
    git(remote, "branch", "five", git(remote, "commit-tree", "-m", "Theirs", "main^{tree}").strip())
    await refused("(?s)could not be pushed.*rejected")
    git(project, "remote", "remove", "origin")
    await refused("no remote")


@pytest.mark.parametrize(
    ("commands", "words"),
    [
        (["reset -q HEAD~"], "uncommitted changes.*a.txt"),
        (["reset -q --hard HEAD~"], "five has none of the task's changes"),
        (["reset -q --hard HEAD~", "switch -q main"], "main has none of the task's changes"),
        (["branch -m renamed", "switch -qc other main"], "other has none of the task's changes"),
    ],
)
async def test_a_branch_without_the_tasks_work_is_not_pushed(task, project, commands, words):
    await task.commit("five")
    for command in commands:
        git(project, *command.split())
    with pytest.raises(Refusal, match=words):
        await pull_request.prepare(task.task, task.run.settings, None, None)


@pytest.mark.parametrize(
    ("commands", "branch"),
    [
        (["switch -qc six", "commit -qa --amend -m Better"], "six"),
        (["commit -qa --amend -m Better", "switch -q main"], "five"),
    ],
)
async def test_an_amended_commit_is_still_the_tasks(task, project, commands, branch):
    await task.commit("five")
    change(project / "a.txt", "five", "5")
    for command in commands:
        git(project, *command.split())
    proposal = await pull_request.prepare(task.task, task.run.settings, None, None)
    assert (proposal.branch, proposal.title) == (branch, "Better")
    assert task.task.state.committed.commit[:9] not in proposal.body


@pytest.mark.parametrize(
    ("url", "tool"),
    [
        ("git@github.com:acme/gitlab-tools.git", "gh"),
        ("https://gitlab-ci-token:made-up@github.com/acme/shop", "gh"),
        ("ssh://git@GitLab.example.invalid:2222/github/shop.git", "glab"),
        ("lab:acme/shop", "glab"),
    ],
)
async def test_the_remotes_host_decides_on_the_tool(task, project, only, url, tool):
    only("gh", "glab")
    git(project, "config", "url.https://gitlab.example.invalid/.insteadOf", "lab:")
    git(project, "remote", "set-url", "origin", url)
    await task.commit("five")
    assert (await pull_request.prepare(task.task, task.run.settings, None, None)).tool == tool


async def test_a_fork_beside_origin_is_named_to_the_tool(task, project, remote, only, tmp_path):
    only()
    create(tmp_path, {"bin/gh": f'#!/bin/sh\necho "$@" >{tmp_path}/arguments\n'})
    (tmp_path / "bin/gh").chmod(0o755)
    git(project, "remote", "add", "mine", "git@github.localhost:me/shop.git")
    git(project, "remote", "set-url", "--push", "mine", str(remote))
    await task.commit("five")
    await publish(task, "mine")
    assert "--head=me:five" in (tmp_path / "arguments").read_text()


async def test_the_body_shortens_only_whole_paths(task, project):
    said = f"{project}/a.txt and {project}, but src{project}/a and {project}s"
    task.task.record(e.StatusChanged(status="stopped", reason="user", message=f"See\n```\n{said}\n```"))
    await task.commit("five")
    body = (await pull_request.prepare(task.task, task.run.settings, None, None)).body
    assert f"./a.txt and ., but src{project}/a and {project}s" in body
