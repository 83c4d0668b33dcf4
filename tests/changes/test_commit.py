"""A commit holds the task's changes and nothing else. A refusal leaves the repository as it was."""

import asyncio
import os
import random
import subprocess

import anyio
import pytest

from flower_ls.domain import entries as e
from flower_ls.domain.errors import InvalidInput, Refusal
from flower_ls.runtime.changes import apply
from flower_ls.runtime.delivery import report
from flower_ls.runtime.task.user_edits import add_message
from tests.changes.bench import Bench
from tests.processes import eventually
from tests.projects import LINES, change, create, git, hook, identify, repository
from tests.seed import SEED

pytestmark = pytest.mark.slow


@pytest.fixture
async def task(bench, project, home):
    identify(home)
    repository(project, {"a.txt": LINES, "b.txt": LINES})
    return await bench.start()


async def edit(task, name, old, new):
    async with task.command() as folder:
        change(folder / name, old, new)


def on_disk(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and not {".git", ".flower"} & {*path.parts})
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def everything(folder):
    own = [(folder / ".git" / name).read_bytes() for name in ("index", "HEAD")]
    return on_disk(folder), own, git(folder, "for-each-ref")


def stored(folder, where):
    """The files of a commit or, with "", of the index."""
    names = git(folder, *(("ls-tree", "-r", "--name-only", where) if where else ("ls-files",))).splitlines()
    return {name: git(folder, "show", f"{where}:{name}") for name in names}


class Model:
    """Files of six cells, far enough apart to merge. Each cell and each added file has one owner."""

    def __init__(self, rng):
        self.rng, self.edits = rng, 0
        self.work = {name: ["start"] * 6 for name in ("a", "b", "dir/c")}
        self.owners = {(name, cell): rng.choice(["user", "task"]) for name in self.work for cell in range(6)}
        self.head, self.index = self.copy(self.work), self.copy(self.work)

    @staticmethod
    def copy(files):
        return {name: list(cells) for name, cells in files.items()}

    @staticmethod
    def texts(files):
        return {n: "".join(f"{v}\n{i}.1\n{i}.2\n{i}.3\n" for i, v in enumerate(c)) for n, c in files.items()}

    def edit(self, who, folder):
        self.edits += 1
        if self.rng.random() < 0.3:
            name = f"{who}/{self.rng.randrange(2)}"
            self.owners |= {(name, cell): who for cell in range(6)}
            if self.work.pop(name, None):
                return (folder / name).unlink()
            self.work[name] = ["new"] * 6
        else:
            own = [place for place, owner in self.owners.items() if owner == who and place[0] in self.work]
            name, cell = self.rng.choice(own)
            self.work[name][cell] = self.rng.choice([f"{who} {self.edits}", f"{who}\n{self.edits}", "start"])
        return create(folder, {name: self.texts(self.work)[name]})

    def with_the_tasks(self, files):
        mixed = {name: cells for name, cells in self.copy(files).items() if not name.startswith("task/")}
        for (name, cell), owner in self.owners.items():
            if owner == "task" and name in self.work:
                mixed.setdefault(name, [""] * 6)[cell] = self.work[name][cell]
        return mixed


ONCE_FAILED = {
    "the task reverts a line that the user committed": "7647323584ee 11",
    "the task removes a file that the user staged": "a54277d8e60a 295",
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "number", [*ONCE_FAILED, *range(int(60 * float(os.environ.get("FLOWER_TEST_MINUTES") or 0)) or 12)]
)
async def test_random_edits_of_the_user_and_the_task(bench, project, home, number):
    identify(home)
    model = Model(rng := random.Random(ONCE_FAILED.get(number, f"{SEED} {number}")))
    repository(project, model.texts(model.work))
    await bench.start()
    for action in [*rng.choices(["task", "user", "stage", "own", "commit"], [8, 6, 3, 1, 2], k=22), "commit"]:
        if action == "task":
            async with bench.command():
                model.edit("task", project)
        elif action == "user":
            model.edit("user", project)
        elif action == "stage":
            git(project, "add", "--", name := rng.choice(sorted(model.work)))
            model.index[name] = list(model.work[name])
        elif action == "own":
            git(project, "commit", "-q", "--allow-empty", "-m", "Mine")
            model.head = model.copy(model.index)
        elif (wanted := model.with_the_tasks(model.head)) == model.head:
            with pytest.raises(Refusal, match="no uncommitted changes"):
                await bench.commit()
        else:
            files = on_disk(project)
            await bench.commit()
            model.index = model.with_the_tasks(model.index)
            model.head = wanted
            assert stored(project, "HEAD") == model.texts(wanted)
            assert stored(project, "") == model.texts(model.index)
            assert on_disk(project) == files


async def test_a_file_that_the_user_has_untracked_stays_so(task, project):
    await task.write("new.txt", "new\n")
    git(project, "add", "new.txt")
    git(project, "commit", "-q", "-m", "Mine")
    git(project, "rm", "-q", "--cached", "new.txt")
    await edit(task, "a.txt", "line 5", "five")
    await task.commit()
    assert git(project, "status", "--porcelain") == "D  new.txt\n?? new.txt\n"


async def test_a_new_branch_gets_the_commit_and_the_users_hooks_run(task, project):
    hook(project, "pre-commit", "git diff --cached --name-only >../seen; git branch --show-current >>../seen")
    hook(project, "commit-msg", 'echo "Reviewed: yes" >>"$1"')
    change(project / "b.txt", "line 1", "mine")
    git(project, "add", "b.txt")
    await edit(task, "a.txt", "line 5", "five")
    await task.commit("fix/five", "Spell five\n\n# $(not run)")
    assert (project.parent / "seen").read_text() == "a.txt\nfix/five\n"
    assert (
        git(project, "log", "-1", "--format=%B%D")
        == "Spell five\n\n# $(not run)\nReviewed: yes\nHEAD -> fix/five\n"
    )
    assert git(project, "status", "--porcelain") == "M  b.txt\n"
    assert git(project, "rev-parse", "--abbrev-ref", "@{-1}") == "main\n"
    assert task.task.state.head.branch == "fix/five"


async def test_the_commit_is_signed_as_the_user_has_set_it_up(task, project, home):
    signer = "#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho made-up signature\n"
    create(home, {"signer": signer})
    (home / "signer").chmod(0o755)
    git(project, "config", "gpg.program", str(home / "signer"))
    git(project, "config", "commit.gpgSign", "true")
    await edit(task, "a.txt", "line 5", "five")
    await task.commit()
    assert "gpgsig made-up signature" in git(project, "cat-file", "commit", "HEAD")


def without_identity(project):
    (project.parent / "home/.gitconfig").write_text("[user]\n\tuseConfigOnly = true\n")


def merging(project):
    other = git(project, "commit-tree", "-p", "HEAD", "-m", "Other", "HEAD^{tree}").strip()
    git(project, "merge", "--no-commit", "--no-ff", other)


@pytest.mark.parametrize(
    ("accident", "branch", "words"),
    [
        (without_identity, "new", "no identity"),
        (lambda project: git(project, "checkout", "-q", "--detach"), None, "HEAD is detached"),
        (merging, "new", "A merge is in progress"),
        (lambda project: git(project, "branch", "old"), "old", "old already exists"),
        (lambda project: git(project, "branch", "old"), "old/new", "old already exists"),
        (lambda _: None, "main", "main already exists"),
        *((lambda _: None, name, "not a valid branch") for name in ("two words", "-f", "", "HEAD", "a..b")),
        (
            lambda project: hook(project, "pre-commit", "echo Too long; exit 1"),
            "new",
            "(?s)hook failed.*Too long",
        ),
        (lambda project: hook(project, "commit-msg", "exit 1"), None, "nothing was committed"),
        (lambda project: git(project, "config", "commit.gpgSign", "true"), "new", "nothing was committed"),
        (lambda project: change(project / "a.txt", "five", "mine"), "new", "overlap.*a.txt"),
        (lambda project: (project / ".git/index.lock").touch(), "new", "index.lock"),
    ],
)
async def test_a_refusal_changes_nothing(task, project, accident, branch, words):
    create(project, {"mine.txt": "mine"})
    if accident is not merging:
        git(project, "add", "mine.txt")
    await edit(task, "a.txt", "line 5", "five")
    accident(project)
    before = everything(project)
    with pytest.raises(Refusal, match=words):
        await task.commit(branch)
    assert everything(project) == before


async def test_a_folder_without_a_repository_is_refused(bench):
    await (await bench.start()).write("a.txt", "a")
    with pytest.raises(Refusal, match="git init"):
        await bench.commit()


async def test_work_on_the_users_uncommitted_lines_is_committed_only_if_the_file_is_named(task, project):
    change(project / "a.txt", "line 5", "mine")
    await edit(task, "a.txt", "mine", "mine and more")
    with pytest.raises(Refusal, match="include such a file as it is"):
        await task.commit()
    with pytest.raises(InvalidInput, match=r"b\.txt"):
        await task.commit(include=["a.txt", "b.txt"])
    await task.commit(include=["a.txt"])
    assert git(project, "status", "--porcelain") == ""


@pytest.mark.parametrize("name", ["b.txt", "untracked.txt"])
async def test_a_file_of_the_users_that_the_task_renamed_is_committed_only_if_it_is_named(
    task, project, name
):
    create(project, {name: "mine"})
    async with task.command():
        (project / name).rename(project / "moved.txt")
    with pytest.raises(Refusal, match=r"overlap.*moved\.txt"):
        await task.commit()
    await task.commit(include=["moved.txt", *({name} & {"b.txt"})])
    assert git(project, "status", "--porcelain") == ""


@pytest.mark.parametrize("is_by_hand", [False, True])
async def test_an_undo_of_committed_work_can_be_committed(task, project, is_by_hand):
    await edit(task, "a.txt", "line 5", "five")
    await edit(task, "b.txt", "line 5", "five")
    await task.write("new.txt", "new")
    task.task.record(e.StatusChanged(status="done", reason="unjudged"))
    if is_by_hand:
        git(project, "add", "a.txt", "b.txt", "new.txt")
        git(project, "commit", "-qm", "Mine")
    else:
        await task.commit()
    change(project / "a.txt", "line 1", "mine")
    await task.undo("a.txt", "new.txt")
    assert task.task.state.committed is None
    message = (await task.commit()).message
    assert is_by_hand or message == "Revert the changes to a.txt, new.txt\n"
    assert stored(project, "HEAD") == {"a.txt": LINES, "b.txt": LINES.replace("line 5", "five")}
    assert git(project, "status", "--porcelain") == " M a.txt\n"
    await task.undo(redo=True)
    assert [each.path for each in (await task.commit()).files] == ["a.txt", "new.txt"]


async def test_work_that_was_undone_before_a_commit_is_not_in_it(task, project):
    change(project / "a.txt", "line 5", "mine")
    await edit(task, "a.txt", "mine", "mine and more")
    await edit(task, "b.txt", "line 5", "five")
    await task.undo("a.txt")
    assert [each.path for each in (await task.commit()).files] == ["b.txt"]


async def test_a_hook_that_formats_and_fails_is_followed_by_the_way_to_commit_its_edits(task, project):
    hook(project, "pre-commit", 'grep -q formatted "a b" || { echo formatted >>"a b"; exit 1; }')
    await task.write("a b", "new\n")
    with pytest.raises(Refusal, match=r"A hook has changed these files: a b.*--include='a b'"):
        await task.commit()
    await task.commit(include=["a b"])
    assert stored(project, "HEAD")["a b"] == "new\nformatted\n"


async def test_the_message_has_none_of_the_secrets_that_the_report_masks(task, project):
    create(project, {".env": "DB_PASSWORD=made-up.pass-1\n"})
    task.task.record(e.StatusChanged(status="done", reason="unjudged"))
    add_message(task.task, "Log in with made-up.pass-1")
    task.task.record(e.StatusChanged(status="stopped", reason="user"))
    await edit(task, "a.txt", "line 5", "five")
    assert "- Log in with [secret]\n" in (await task.commit()).message


async def test_a_cancelled_hook_ends_and_the_branch_is_taken_back(task, project):
    hook(project, "pre-commit", "echo $$ >../pid; exec sleep 600")
    await edit(task, "a.txt", "line 5", "five")
    before, pid = everything(project), project.parent / "pid"
    async with anyio.create_task_group() as group:
        group.start_soon(task.commit, "new")
        await eventually(lambda: pid.exists() and pid.read_text())
        group.cancel_scope.cancel()
    assert everything(project) == before
    await eventually(
        lambda: "sleep" not in subprocess.getoutput(f"ps -o args= -p {pid.read_text()}").split()[:1]
    )


async def test_a_hook_that_changes_the_commit_is_reported(task, project):
    hook(project, "pre-commit", "echo formatted >>a.txt; git add a.txt; sleep 600 &")
    await edit(task, "a.txt", "line 5", "five")
    await asyncio.wait_for(task.commit(), 60)
    assert "A hook has changed these files in the commit: a.txt" in task.warnings
    assert "**The commit:** A hook has changed" in (await report.build(task.task, str)).top
    assert git(project, "status", "--porcelain") == ""


@pytest.mark.parametrize(("flag", "tag"), [("--skip-worktree", "S"), ("--assume-unchanged", "h")])
async def test_a_local_override_stays_hidden_from_git(task, project, flag, tag):
    git(project, "update-index", flag, "a.txt", "b.txt")
    change(project / "a.txt", "line 1", "local")
    await edit(task, "a.txt", "line 5", "five")
    async with task.command():
        (project / "b.txt").unlink()
    await task.commit()
    assert stored(project, "HEAD") == {"a.txt": LINES.replace("line 5", "five")}
    assert (git(project, "ls-files", "-v"), git(project, "status", "--porcelain")) == (f"{tag} a.txt\n", "")


async def test_an_edit_of_a_file_that_has_moved_since_is_named_as_left_out(task, project):
    await edit(task, "a.txt", "line 5", "five")
    await edit(task, "b.txt", "line 5", "five")
    git(project, "mv", "a.txt", "c.txt")
    git(project, "commit", "-qm", "Rename")
    plan = await task.commit()
    assert [each.path for each in plan.files] == ["b.txt"]
    assert plan.warnings[-1].endswith("were moved or deleted after the task edited them: a.txt")


async def test_a_commit_in_a_copy_does_not_count_for_the_message_after_apply(task):
    await task.copy()
    await edit(task, "a.txt", "line 5", "five")
    task.task.record(e.StatusChanged(status="done", reason="unjudged"))
    await task.commit()
    add_message(task.task, "Spell nine")
    task.task.record(e.StatusChanged(status="stopped", reason="user"))
    await edit(task, "a.txt", "line 9", "nine")
    await apply.apply(task.task)
    assert (await task.commit()).message.startswith("Work\n\n- Spell nine\n")


@pytest.mark.parametrize(
    ("setting", "in_head", "committed"),
    [("* text=auto", "\n", "\n"), ("", "\r\n", "\r\n"), ("*.txt filter=upper", "\n", "\n")],
)
async def test_files_are_stored_as_git_add_stores_them(bench, project, home, setting, in_head, committed):
    identify(home)
    repository(project, {".gitattributes": setting})
    git(project, "config", "filter.upper.clean", "tr -d '\\r'")
    (project / "a.txt").write_bytes(LINES.replace("\n", in_head).encode())
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add")
    (project / "a.txt").write_bytes(LINES.replace("line 1", "mine").replace("\n", "\r\n").encode())
    async with (await bench.start()).command():
        (project / "a.txt").write_bytes((project / "a.txt").read_bytes().replace(b"line 8", b"eight"))
    await bench.commit()
    size = int(git(project, "cat-file", "-s", "HEAD:a.txt"))
    assert stored(project, "HEAD")["a.txt"] == (wanted := LINES.replace("line 8", "eight"))
    assert size == len(wanted.replace("\n", committed))


async def test_modes_links_odd_names_and_a_file_that_becomes_a_folder(task, project):
    async with task.command():
        (project / "a.txt").chmod(0o700)
        (project / "b.txt").unlink()
        create(project, {"b.txt/inner": "in", ":(glob)*": "", "new\nline é": "x"})
        (project / os.fsdecode(b"caf\xe9")).write_bytes(b"\0\xff")
        (project / "link").symlink_to("a.txt")
    await task.commit()
    assert git(project, "status", "--porcelain") == ""
    assert len(git(project, "ls-files").splitlines()) == 6


async def test_caches_secrets_and_nested_repositories_are_left_out(bench, project, home):
    identify(home)
    repository(project, {".gitignore": ".env\n", ".env": "KEY=made-up"})
    async with (await bench.start()).command():
        create(project, {".gitignore": "", "node_modules/a.js": "x"})
        (project / "vendor").mkdir()
        repository(project / "vendor", {"theirs.c": "c"})
    warnings = " ".join((await bench.commit()).warnings)
    assert stored(project, "HEAD") == {".gitignore": ""}
    assert "another repository: vendor/theirs.c" in warnings
    assert "another repository: vendor/theirs.c" in (await report.build(bench.task, str)).top


@pytest.mark.parametrize("options", [(), ("--object-format=sha256",)])
async def test_a_subfolder_of_a_repository_without_commits(project, home, bare_environ, options):
    identify(home)
    create(project, {"app/mine.txt": "mine", "other.txt": "other"})
    git(project, "init", "-q", *options)
    git(project, "add", "other.txt")
    bench = await Bench(project / "app", bare_environ).start()
    await bench.write("new.txt", "new")
    await bench.commit("first")
    bench.close()
    assert stored(project, "first") == {"app/new.txt": "new"}
    assert git(project, "status", "--porcelain") == "A  other.txt\n?? app/mine.txt\n"


async def test_a_task_in_a_copy_gets_a_branch_and_the_workspace_is_left_alone(task, project):
    change(project / "a.txt", "line 1", "mine")
    hook(project, "pre-commit", f"git branch --show-current >>{project.parent}/seen")
    await task.copy()
    files, own, _ = everything(project)
    await edit(task, "a.txt", "line 5", "five")
    assert (await task.commit()).branch == "flower/work"
    await edit(task, "a.txt", "five", "FIVE")
    await task.commit()
    assert stored(project, "flower/work")["a.txt"] == LINES.replace("line 5", "FIVE")
    assert (project.parent / "seen").read_text() == "flower/work\n" * 2
    assert everything(project)[:2] == (files, own)

    git(project, "checkout", "-qf", "flower/work")
    await edit(task, "a.txt", "FIVE", "5")
    with pytest.raises(Refusal, match="checked out elsewhere"):
        await task.commit()
