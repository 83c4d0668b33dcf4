"""Adds up the profiles that a section's daemons have left."""

import io
import pstats
import shutil
from pathlib import Path

from benchmark import ROOT, TOOLS


def empty_folder(section: str) -> Path:
    shutil.rmtree(folder := TOOLS / "profiles" / section, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def summary(folder: Path) -> str:
    text = io.StringIO()
    stats = pstats.Stats(*map(str, folder.glob("*.prof")), stream=text)
    stats.dump_stats(whole := folder.with_suffix(".prof"))
    stats.files = []  # type: ignore[attr-defined]  # or each is named above each list
    stats.sort_stats("cumulative").print_stats(r"flower_ls/.*\d\((?!<module>)", 30)
    stats.sort_stats("tottime").print_stats(20)
    return f"{text.getvalue()}All of it is in {whole}.".replace(f"{ROOT}/", "")
