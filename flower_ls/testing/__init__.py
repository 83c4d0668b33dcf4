"""A scripted model, for the demo and for tests. The SDK, its binary and its tools stay real.

script = {"reviewer": [call("Read", file_path="app.py"), say("Looks right.")]}
async with ScriptedModel(script) as model:
    ...  # run something with model.environ()
    model.requests_of("reviewer")[1].latest  # what the "model" was shown
"""

from flower_ls.testing.model import ScriptedModel
from flower_ls.testing.script import Reply, Request, Script, call, error, in_session, say, together

__all__ = ["Reply", "Request", "Script", "ScriptedModel", "call", "error", "in_session", "say", "together"]
