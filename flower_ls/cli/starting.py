"""Sets a task going: says who pays, and asks for consent where the server wants it."""

from collections.abc import Awaitable, Callable

from flower_ls.cli.client import Client
from flower_ls.cli.connection import Refused
from flower_ls.cli.dialogue import Dialogue
from flower_ls.cli.exits import Failure
from flower_ls.cli.user import User
from flower_ls.cli.views.summary import fact
from flower_ls.domain.record import Json


async def set_going(
    client: Client, user: User, request: Callable[[Json], Awaitable[str]], options: Json
) -> str:
    """Returns the id of the task."""
    if payer := (await client.describe()).payer:
        user.screen.show([fact("Paid by", payer)])
    Dialogue(user).heed_gestures()
    try:
        return await request(options)
    except Refused as refusal:
        if refusal.code != "needs_consent":
            raise
        await _ask_for_consent(user, str(refusal))
    return await request({**options, "consent": True})


async def _ask_for_consent(user: User, problem: str) -> None:
    if not user.keyboard.attended:
        raise Failure(f"{problem}\nIf you trust that endpoint, run this again with --consent.")
    user.dialogue.warn(problem)
    if not await Dialogue(user).confirm("Send your credential to that endpoint?"):
        raise Failure("Nothing was sent, and nothing was started.")
