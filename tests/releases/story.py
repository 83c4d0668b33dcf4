"""The task that each release's stored workspace holds: in its second round, killed in the middle of a job."""

from flower_ls.testing import call, in_session, say
from tests.lines import bash, by_job, script, write

STALL = "echo half > half.txt; sleep 600"


def lines():
    return script(
        clarifier=in_session(call("ask", question="Which language?"), script()["clarifier"]),
        coordinator=in_session(
            call("update_plan", milestones=[{"text": "Greet", "done": True}]),
            call("delegate", job="first"),
            say("Finished."),
            call("delegate", job="second"),
            say("Finished."),
        ),
        worker=by_job(
            errand=[write("errand.txt", "done\n")],
            first=[write("greeting.txt", "hi\n")],
            second=[bash(STALL), bash("echo hello > greeting.txt")],
        ),
        oracle=say("It is under way."),
    )
