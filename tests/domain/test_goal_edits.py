"""Changing a check's command leaves the rest of the user's file alone."""

from msgspec.structs import replace

from flower_ls.domain import goal_text
from flower_ls.domain.goal import revise
from flower_ls.domain.goal_text.writing import with_checks


def test_only_the_changed_check_is_written_anew():
    before = "My title\n\n# Goal\nGreet.\n\n## Checks\n* First\n  * RUN: a\n\n"
    after = "\n\n* Last\n\n## Notes\n\nNever accept a symlink.\n"
    markdown = f"{before}* Second\n  * run:\n    ```\n    b\n\n    c\n    ```\n  * timeout: 2m{after}"
    goal = revise(None, markdown, *goal_text.parse(markdown))
    changed = with_checks(goal, {"c2": replace(goal.checks[1], run="d", expect="e")})
    assert changed == f"{before}- Second\n  - run: `d`\n  - expect: `e`\n  - timeout: 120{after}"
