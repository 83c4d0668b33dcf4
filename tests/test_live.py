"""The demo's task against a real model. It runs only when asked for, with a key that is given for it."""

import os
import subprocess
import sys

import pytest

from flower_ls import Runtime, starter_flow
from flower_ls.testing import story


@pytest.mark.live
@pytest.mark.timeout(1800)
async def test_a_real_model_exports_the_orders(bare_environ, project):
    if not (key := os.environ.get("FLOWER_LIVE_KEY")):
        pytest.skip("Set FLOWER_LIVE_KEY to spend up to $3 on this test.")
    story.create_project(project)
    environ = {
        **bare_environ,
        "ANTHROPIC_API_KEY": key,
        "ANTHROPIC_BASE_URL": os.environ.get("FLOWER_LIVE_URL", ""),
    }
    prompt = "Make `python3 orders.py export` print the orders as CSV"
    async with Runtime(project, environ) as runtime:
        ctx = await runtime.run(starter_flow(), prompt, {"timeoutS": 0, "budgetUsd": 3})
    assert (ctx.status, ctx.reason) == ("done", "achieved")
    assert '"Hopper, Grace"' in subprocess.check_output(
        [sys.executable, "orders.py", "export"], cwd=project, text=True
    )
