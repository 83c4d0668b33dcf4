"""The smallest task that has every step, in parts that a test can swap."""

import asyncio

from flower_ls.testing import call, say

PROMPT = "Make a greeting"
ASK = call("ask", question="In which language?", options=["English", "French"])
BRIEF = call(
    "submit_brief", goal="A greeting.", acceptance=["It greets."], boundaries=["One file."], assumptions=[]
)
PASSING = {"text": "It greets", "run": "echo hello", "expect": "hello"}


def goal(*checks):
    return call("submit_goal", statement="Greet the world.", checks=list(checks))


def verdict(*states):
    rulings = [{"id": f"c{n}", "state": state, "reason": "I looked."} for n, state in enumerate(states, 1)]
    return call("submit_verdict", checks=rulings)


def task(**roles):
    return {
        "clarifier": BRIEF,
        "goal_setter": goal(PASSING),
        "coordinator": say("The work is finished."),
        "judge": verdict("achieved"),
        "oracle": say("The oracle has spoken."),
        **roles,
    }


class Held:
    """A line of the script that is not said until the test releases it."""

    def __init__(self, reply):
        self._reply = reply
        self._reached = asyncio.Event()
        self._released = asyncio.Event()

    async def __call__(self, request):
        self._reached.set()
        await self._released.wait()
        return self._reply

    async def reached(self):
        await asyncio.wait_for(self._reached.wait(), 40)

    def release(self):
        self._released.set()
