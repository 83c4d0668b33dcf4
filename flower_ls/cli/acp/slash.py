"""The slash commands. Those with flags parse them as the command line does."""

import re
import shlex
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import click
from acp import schema as s
from msgspec.structs import replace

from flower_ls.cli import task_flags
from flower_ls.cli.acp import views
from flower_ls.cli.acp.follower import Follower
from flower_ls.cli.acp.identity import MODES
from flower_ls.cli.acp.inputs import Prompt
from flower_ls.cli.acp.markdown import TEXT, as_printed, bullets, paragraphs, verbatim
from flower_ls.cli.acp.session import Session
from flower_ls.cli.acp.tool_calls import ToolCalls, diffs, note, output
from flower_ls.cli.ci_report import of_commands
from flower_ls.cli.commands import load
from flower_ls.cli.commands.undo import revert_params
from flower_ls.cli.exits import Failure
from flower_ls.cli.values import within
from flower_ls.cli.views.checks import verification_table
from flower_ls.cli.views.summary import ledger
from flower_ls.domain.record import Json
from flower_ls.domain.text import count
from flower_ls.protocol.messages import ChangesParams, CommitParams, VerifyParams

Handler = Callable[[Session, Prompt], Awaitable[None]]


class _Command(NamedTuple):
    run: Handler
    description: str
    hint: str | None


_COMMANDS: dict[str, _Command] = {}


def advertised() -> s.AvailableCommandsUpdate:
    return s.AvailableCommandsUpdate(
        available_commands=[
            s.AvailableCommand(
                name=name,
                description=description,
                input=s.AvailableCommandInput(s.UnstructuredCommandInput(hint=hint)) if hint else None,
            )
            for name, (_, description, hint) in _COMMANDS.items()
        ]
    )


async def dispatch(session: Session, prompt: Prompt) -> None:
    """Runs the prompt's command, or sends it to the task. A path such as /etc/hosts is not a command."""
    if (found := re.match(r"/([A-Za-z][\w-]*)(?!\S)", prompt.typed)) is None:
        await session.send(prompt)
        return
    if (command := _COMMANDS.get(found[1].lower())) is None:
        names = ", ".join(f"/{name}" for name in _COMMANDS)
        raise Failure(f"There is no command {found[0]}. Use {names}, or start your message with a word.")
    rest = prompt.without(found[0])
    if rest.typed and not command.hint:
        raise Failure(f"{found[0]} takes no text. Send it alone.")
    await command.run(session, rest)


def _command(name: str, description: str, hint: str | None = None) -> Callable[[Handler], Handler]:
    def register(run: Handler) -> Handler:
        _COMMANDS[name] = _Command(run, description, hint)
        return run

    return register


def _parsed(name: str, prompt: Prompt, parameters: list[click.Parameter]) -> click.Context:
    try:
        command = click.Command(name, params=parameters, add_help_option=False)
        return command.make_context(name, shlex.split(prompt.typed))
    except (click.UsageError, ValueError) as error:
        problem = error.format_message() if isinstance(error, click.UsageError) else f"{error}."
        raise Failure(f"{problem} Usage: /{name} {_COMMANDS[name].hint}") from None


def _flags(name: str, prompt: Prompt, *kept: str) -> Json:
    """Parses the `kept` parameters of the command line's command of that name."""
    return _parsed(name, prompt, [each for each in load(name).params if each.name in kept]).params


def _task(session: Session) -> Follower:
    return session.latest("task") or _last_edit(session)


def _last_edit(session: Session) -> Follower:
    if follower := session.latest("task", "quick"):
        return follower
    raise Failure("This session has no task yet. Say what should be done, or open an earlier session.")


def _warnings(texts: tuple[str, ...]) -> str:
    return bullets(f"**Warning:** {TEXT.line(text)}" for text in texts)


@_command("oracle", "Ask about the task, without disturbing it", "QUESTION")
async def _oracle(session: Session, prompt: Prompt) -> None:
    await session.ask(prompt)


@_command("goal", "Show the goal and its commands")
async def _goal(session: Session, _: Prompt) -> None:
    goal = await (await session.link.client()).goal(_task(session).task_id)
    commands = views.goal(goal.checks, goal.suite.run if goal.suite else None)
    how = f"To change it, edit {TEXT.code(goal.path)} or say what should change."
    session.editor.say(paragraphs(f"**Goal, revision {goal.revision}**", commands, how))


@_command("verify", "Run the goal's commands, without a model", "[CHECK_ID]...")
async def _verify(session: Session, prompt: Prompt) -> None:
    check_ids = _flags("verify", prompt, "check_ids")["check_ids"]
    params = VerifyParams(task_id=_task(session).task_id, check_ids=check_ids or None)
    calls = ToolCalls(session.editor)
    results = (await (await session.link.client()).verify(params)).checks
    for result in (each for each in results if each.state != "not_run"):
        command = note(verbatim(result.run or "", "sh"))
        calls.start(result.id, f"Check {result.id}: {result.text}", "execute", command)
        calls.end(result.id, output(result.output), failed=result.state != "achieved")
    session.editor.say(as_printed(verification_table(results, of_commands(results).problem, verbose=False)))


@_command("diff", "Show the changes", "[PATH]... [--round N] [--follow-up N] [--uncommitted]")
async def _diff(session: Session, prompt: Prompt) -> None:
    given = _flags("diff", prompt, "paths", "round_", "follow_up", "uncommitted")
    client, task = await session.link.client(), _last_edit(session)
    given["paths"], given["round"] = within(session.link.place.workspace, given["paths"]), given.pop("round_")
    changes = await client.changes(ChangesParams(task_id=task.task_id, **given))
    if changes.files:
        content = await diffs(client, task.task_id, task.progress.root, changes)
        calls = ToolCalls(session.editor)
        calls.start("diff", f"Changes in {count(len(changes.files), 'file')}", "edit")
        calls.end("diff", content)
    listed = bullets(f"{each.change}: {TEXT.code(each.path)}" for each in changes.files[:200])
    session.editor.say(paragraphs(listed or "No file has changed.", _warnings(changes.warnings)))


@_command("undo", "Revert the changes, and keep yours", "[PATH]... [--to-round N] [--redo] [--dry-run]")
async def _undo(session: Session, prompt: Prompt) -> None:
    given = _flags("undo", prompt, "paths", "to_round", "redo", "dry_run")
    params = replace(
        revert_params(session.link.place.workspace, **given), task_id=_last_edit(session).task_id
    )
    result, verb = await (await session.link.client()).revert(params), "redo" if params.redo else "undo"
    lead = f"To {verb}" if params.dry_run else f"{verb.capitalize()}ne"
    conflicts = (f"{path} was skipped, since you changed the same lines." for path in result.conflicts)
    session.editor.say(
        paragraphs(
            f"**{lead}: {count(len(result.reverted), 'file')}**",
            bullets(map(TEXT.code, result.reverted)),
            _warnings((*conflicts, *result.warnings)),
            "`/undo --redo` reverts this." if result.reverted and not (params.dry_run or params.redo) else "",
        )
    )


@_command("report", "Show the whole report")
async def _report(session: Session, _: Prompt) -> None:
    session.editor.say((await (await session.link.client()).report(_task(session).task_id)).markdown)


@_command(
    "commit",
    "Commit the task's changes, and none of yours",
    "[--branch NAME] [-m TEXT] [--include FILE] [--no-check] [--dry-run]",
)
async def _commit(session: Session, prompt: Prompt) -> None:
    given = _flags("commit", prompt, "branch", "paragraphs", "include", "no_check", "dry_run")
    task, edit = _task(session), _last_edit(session)
    params = CommitParams(
        # A task's commit covers only the quick edits that build on it.
        task_id=task.task_id if edit.edit_of == task.task_id else edit.task_id,
        branch=given["branch"],
        message="\n\n".join(given["paragraphs"]) or None,
        include=within(session.link.place.workspace, given["include"]) or (),
        check=not given["no_check"],
        dry_run=given["dry_run"],
    )
    result = await (await session.link.client()).commit(params)
    lead = f"Committed `{result.commit[:9]}`" if result.commit else "To commit"
    files = bullets(f"{each.change}: {TEXT.code(each.path)}" for each in result.files)
    message = verbatim(result.message.rstrip())
    session.editor.say(
        paragraphs(f"{lead} on {TEXT.code(result.branch)}:", files, message, _warnings(result.warnings))
    )


@_command("cost", "Show a breakdown of the cost")
async def _cost(session: Session, _: Prompt) -> None:
    client, task = await session.link.client(), session.latest("task") or session.latest("quick", "ask")
    task_id = (task or _task(session)).task_id
    session.editor.say(as_printed(ledger((await client.state(task_id)).title, await client.cost(task_id))))


@click.command
@task_flags.for_task
def _task_flags(**_: Any) -> None:
    """Only holds the flags."""


@_command("resume", "Continue the task, or wait for it", "[--budget DOLLARS] [--rounds N] [other task flags]")
async def _resume(session: Session, prompt: Prompt) -> None:
    with _parsed("resume", prompt, _task_flags.params) as context:
        options = task_flags.options(context.params)
    client = await session.link.client()
    tasks = [*filter(None, [session.latest(session.mode), session.latest(*MODES), session.latest("task")])]
    unfinished = [each for each in tasks if (await client.state(each.task_id)).status != "done"]
    await session.resume((unfinished or tasks or [_task(session)])[0], None, options)


@_command("stop", "Stop the task. It can be resumed")
async def _stop(session: Session, _: Prompt) -> None:
    if not await session.stop():
        session.editor.say("Nothing is running in this session.")


@_command("new", "Archive the folder's current task, and start another", "PROMPT")
async def _new(session: Session, prompt: Prompt) -> None:
    if not prompt.typed:
        raise Failure("/new needs a prompt. Say after it what should be done.")
    if session.mode != "task":
        raise Failure("/new starts a full task. Switch to the mode Task first.")
    await session.start("task", prompt, replacing=True)


@_command("skip", "Leave the open question to the agent")
async def _skip(session: Session, _: Prompt) -> None:
    await session.skip()


@_command("consent", "Send your credential to the endpoint that the project names")
async def _consent(session: Session, _: Prompt) -> None:
    await session.consent()
