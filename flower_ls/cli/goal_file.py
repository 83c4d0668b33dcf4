"""Reads the file that --goal names. Only the client knows its name, so its faults are told here."""

from pathlib import Path
from typing import NamedTuple

from flower_ls.cli.exits import Failure
from flower_ls.domain.errors import InvalidInput

_MOST_BYTES = 1 << 22


class GoalFile(NamedTuple):
    markdown: str
    prompt: str
    """What a task on this goal is asked, where the user says nothing else."""


def read_goal_file(named: str) -> GoalFile:
    # Imported here, since most runs name no goal and need not wait for a Markdown parser.
    from flower_ls.domain import goal_text
    from flower_ls.domain.decoding import decode

    if not named:
        raise Failure("--goal is empty. Name the goal's file.")
    try:
        with Path(named).open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise Failure(f"{named} is too large to be a goal. Name the goal's file.")
        markdown = decode(data)
        statement, _ = goal_text.parse(markdown)
    except OSError as error:
        raise Failure(f"The goal {named} cannot be read: {error.strerror}. Name the goal's file.") from None
    except goal_text.GoalSyntaxError as error:
        raise Failure(f"{named}:{error.line}: {error.problem}") from None
    except InvalidInput as error:
        raise Failure(f"{named}: {error}") from None
    name = named.encode(errors="replace").decode()
    return GoalFile(markdown, statement or f"Make the checks of the goal in {name} pass.")
