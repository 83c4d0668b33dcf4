"""Reads and writes goal.md."""

from flower_ls.domain.goal_text.blocks import GoalSyntaxError
from flower_ls.domain.goal_text.reading import MAX_CHECKS, parse, title_line
from flower_ls.domain.goal_text.writing import render

__all__ = ["MAX_CHECKS", "GoalSyntaxError", "parse", "render", "title_line"]
