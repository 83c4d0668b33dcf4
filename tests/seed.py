"""The seed of sampled tests. It changes with each commit, so that CI covers other cases over time."""

import os
import subprocess
from pathlib import Path


def _commit():
    command = ["git", "-c", "safe.directory=*", "rev-parse", "--short=12", "HEAD"]
    found = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True, check=False)
    return found.stdout.strip() or "no commit"


SEED = os.environ.get("FLOWER_TEST_SEED") or _commit()
