"""The commands that are suggested after a task is done."""

import pytest

from flower_ls.domain.endings import Situation, next_steps

DONE = Situation("done", "achieved", 1, 0, False, False, False, False, is_final=False, has_news=False)


@pytest.mark.parametrize("is_stale", [False, True])
@pytest.mark.parametrize("is_final", [False, True])
def test_a_final_task_is_neither_followed_up_nor_resumed(is_stale, is_final):
    suggested = next_steps(DONE._replace(is_stale=is_stale, is_final=is_final, has_news=True))
    assert (' go "…"' in suggested, "" in suggested) == (not is_final, not is_final)
    assert ' --new "…"' in suggested
