"""flower-ls setup: asks for endpoint, credential, model and window, tries them, and keeps them."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

import anyio
import click

from flower_ls.cli import flags
from flower_ls.cli.commands.doctor import exit_for, shown
from flower_ls.cli.exits import Exit, Failure
from flower_ls.cli.terminal.screen import Screen
from flower_ls.config.env_file import changed, read_user_file, variables_in, write_user_file
from flower_ls.config.places import config_home
from flower_ls.doctor.proposal import NONE, Proposal, checked, outranked
from flower_ls.domain.errors import Refusal

_QUESTIONS = {
    "base_url": "Endpoint",
    "key": "API key or gateway token (not shown)",
    "model": "Model",
    "window": "Context window in tokens",
}


@click.command(short_help="Set your endpoint, key and model, and try them.")
@click.option("--base-url", type=flags.text, metavar="URL", help="The endpoint: Anthropic's, or a gateway.")
@click.option("--model", type=flags.text, metavar=f"NAME|{NONE}", help="The model of every role.")
@click.option("--window", metavar=f"TOKENS|{NONE}", help="The model's context window, such as 200k.")
@click.option("--key-stdin", is_flag=True, help="Read the key from standard input, and ask nothing else.")
@click.option("--no-request", is_flag=True, help="Keep the settings without trying them.")
@click.option("-w", "--workspace", hidden=True)
@click.option("-v", "--verbose", "-T", "--trim", "--no-daemon", is_flag=True, hidden=True, expose_value=False)
@flags.retired
def setup(key_stdin: bool, no_request: bool, workspace: str | None, **flagged: str | None) -> Exit:
    """Ask for what the flags leave open, try it with one tiny request, and write your own settings file.

    An empty answer keeps the present value, and "auto" leaves a model or a window to flower. Without a
    terminal, each line of standard input is one answer. There is no flag for the key, since other users
    could read it there.
    """
    environ, screen = dict(os.environ), Screen(sys.stdout)
    try:
        path = config_home(environ) / ".env"
        given = {field: checked(field, text) for field, text in flagged.items() if text}
        proposal = Proposal.of(variables_in(read_user_file(path))).answered(**given)
        if key_stdin:
            proposal = proposal.answered(key=_ask("key", proposal))
        else:
            if sys.stdin.isatty():
                screen.say(f"Your settings go to {path}. Enter keeps the value in brackets.")
            proposal = _interview(proposal, [field for field in _QUESTIONS if field not in given])
        while not no_request:
            proposal, findings = anyio.run(proposal.tried, environ)
            screen.show(shown(findings))
            if (code := exit_for(findings)) is Exit.OK:
                break
            if key_stdin or not sys.stdin.isatty():
                raise Failure("Nothing was saved. To keep these settings untried, add --no-request.", code)
            choice = click.prompt("Now", type=click.Choice(["correct", "save", "quit"]), default="correct")
            if choice == "save":
                break
            if choice == "quit":
                raise Failure("Nothing was saved.", code)
            proposal = _interview(proposal, list(_QUESTIONS))
        _save(proposal, path, Path(workspace or ".").expanduser().absolute(), environ, screen)
    except Refusal as refusal:
        raise Failure(str(refusal)) from None
    return Exit.OK


def _interview(proposal: Proposal, fields: list[str]) -> Proposal:
    for field in fields:
        proposal = proposal.answered(**{field: _ask(field, proposal)})
    return proposal


def _ask(field: str, proposal: Proposal) -> str:
    """A checked answer, which is empty to keep the present value. Only a terminal is asked again."""
    present = proposal.shown(field)
    while True:
        if sys.stdin.isatty():
            question = _QUESTIONS[field] + (f" [{present}]" if present else "")
            typed = click.prompt(question, default="", show_default=False, hide_input=field == "key")
        else:
            typed = sys.stdin.buffer.readline().decode("utf-8-sig", "replace")
        try:
            if typed.strip() or not present:
                return checked(field, typed)
            return ""
        except Refusal as refusal:
            if not sys.stdin.isatty():
                lines = "the endpoint, the key, the model and the window, but for those given as flags"
                advice = f"Standard input's lines are {lines}. With --key-stdin it is the key alone."
                raise Failure(f"{refusal}\n{advice}") from None
            Screen(sys.stdout).warn(str(refusal))


def _save(
    proposal: Proposal, path: Path, workspace: Path, environ: Mapping[str, str], screen: Screen
) -> None:
    text = read_user_file(path)  # anew, since it may have been edited meanwhile
    write_user_file(path, changed(text, proposal.changes))
    if removed := [name for name in variables_in(text) if proposal.changes.get(name, "") is None]:
        screen.say(f"Removed {', '.join(removed)}.")
    screen.say(f'Saved in {path}. Start a task in a project\'s folder: flower-ls go "…"', "bold")
    for warning in outranked(proposal, workspace, environ):
        screen.warn(warning)
