"""A task group raises one failure as itself, and loses none."""

import pytest

from flower_ls.task_groups import task_group


async def test_the_first_failure_is_raised_and_the_others_are_logged(caplog):
    async def fail(error):
        raise error

    async def fail_twice():
        async with task_group() as group:
            group.start_soon(fail, ValueError("first"))
            group.start_soon(fail, KeyError("second"))

    with pytest.raises(ValueError, match="first"):
        await fail_twice()
    assert "second" in caplog.text
