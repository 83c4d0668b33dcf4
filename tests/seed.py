"""The seed of sampled tests. It changes with each commit, so that CI covers other cases over time."""

import os
import random
import subprocess
from pathlib import Path

import pytest


def _commit():
    command = ["git", "-c", "safe.directory=*", "rev-parse", "--short=12", "HEAD"]
    found = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True, check=False)
    return found.stdout.strip() or "no-commit"


SEED = os.environ.get("FLOWER_TEST_SEED") or _commit()


def sample(cases, count):
    return random.Random(SEED).sample(cases, count)


def soak_unless(chosen, cases):
    """Parameters for a test. Only the `chosen` cases run without --soak."""
    return [
        pytest.param(
            *case if isinstance(case, tuple) else [case], marks=() if case in chosen else pytest.mark.soak
        )
        for case in cases
    ]
