"""Measures flower-ls and its peers against one scripted model. docs/performance.md states the method."""

from pathlib import Path

ROOT = Path(__file__).parent.parent
TOOLS = ROOT / ".tools"
