"""A typed line stays with whomever it was begun for."""

import asyncio
import io

import pytest

from flower_ls.cli.terminal.footer import Prompt
from flower_ls.cli.terminal.screen import Screen


class Desk:
    def __init__(self):
        self.shown = io.TextIOWrapper(io.BytesIO(), "utf-8")
        self.prompt = Prompt(Screen(self.shown))
        self.messages = []

    async def begin(self, job):
        task = asyncio.create_task(job)
        await asyncio.sleep(0)
        return task

    async def ask(self, **how):
        return await self.begin(self.prompt.read("answer", **how))

    def type(self, text, enter=False):
        self.prompt.buffer.text += text
        if enter:
            self.prompt.enter()


@pytest.fixture
async def desk():
    desk = Desk()
    listening = await desk.begin(desk.prompt.listen("message", desk.messages.append))
    yield desk
    listening.cancel()


async def test_a_line_begun_before_a_question_is_a_message(desk):
    desk.type("Use Fr")
    question = await desk.ask()
    assert "still a message" in desk.prompt.hint
    desk.type("ench", enter=True)
    desk.type("2", enter=True)
    assert (desk.messages, await question) == (["Use French"], "2")


async def test_clearing_the_line_gives_the_question_its_turn(desk):
    desk.type("Use Fr")
    question = await desk.ask()
    desk.prompt.buffer.text = ""
    desk.type("Welsh", enter=True)
    assert (desk.messages, await question) == ([], "Welsh")


async def test_an_answer_to_a_question_that_closed_goes_nowhere(desk):
    question = await desk.ask()
    desk.type("Wel")
    question.cancel()
    await asyncio.wait([question])
    assert (desk.messages, desk.prompt.buffer.text) == ([], "")
    assert desk.shown.buffer.getvalue() == b"Not sent: Wel\n"


async def test_a_message_outlasts_a_question_and_can_become_an_interruption(desk):
    desk.type("Stop that")
    (question := await desk.ask()).cancel()
    await asyncio.wait([question])
    interruption = await desk.ask(takes_draft=True)
    desk.type(" now", enter=True)
    assert (desk.messages, await interruption) == ([], "Stop that now")
