"""The doctor asks for the model that the SDK's binary would ask for."""

import pytest

from flower_ls import AgentSpec, Runtime
from flower_ls.doctor.service import ALIASES
from flower_ls.testing import say

pytestmark = [pytest.mark.scenario, pytest.mark.slow]


@pytest.mark.parametrize("alias", ALIASES)
async def test_our_aliases_are_the_binarys(model, environ, project, alias):
    model.script[""] = say("OK")
    async with Runtime(project, environ | {"ANTHROPIC_MODEL": ""}) as runtime:
        await runtime.run(
            AgentSpec("agent", "Answer.", model=None if alias == "default" else alias), "Say OK"
        )
    assert model.requests[0].body["model"] == ALIASES[alias]
