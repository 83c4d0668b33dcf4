"""The lints point out what is likely a mistake, and leave honest checks alone."""

import pytest

from flower_ls.domain.goal import Check
from flower_ls.domain.lints import lints


def codes(text="It works", **keys):
    return [lint.code for lint in lints([Check(id="c1", line=1, text=text, **keys)])]


@pytest.mark.parametrize(
    "text",
    [
        "Do not touch the tests",
        "don’t add dependencies",
        "Never commit",
        "Must not modify LICENSE",
        "Only edit files in src/",
        "Use only the standard library",
        "Leave LICENSE alone",
        "No changes to the public API",
        "No new dependencies",
        "The existing tests are not modified",
        "vendor/ is untouched",
        "不要修改测试",
        "不引入新的依赖",
    ],
)
def test_a_boundary(text):
    assert codes(text) == codes(text, run="make") == ["boundary"]


@pytest.mark.parametrize(
    "text",
    [
        "The existing tests still pass",
        "Sorting does not change its input",
        "Never crashes on an empty file",
        "No warning is printed",
        "Only admins can delete an order",
        "别名可以解析",
        "不存在的文件会报错",
    ],
)
def test_a_result_is_no_boundary(text):
    assert codes(text, run="make") == []


def test_what_a_check_rests_on():
    assert codes() == ["no_command"]
    assert codes(serve="./serve") == []
    assert codes(unverifiable="No Excel") == ["unverifiable"]
    assert codes(run="pytest || true") == ["cannot_fail"]
    assert codes(run="./app | head -1", expect="id") == []


def test_the_first_check_too_many_is_marked():
    checks = [Check(id="", line=line, text="It works", run="make") for line in range(1, 11)]
    assert list(lints(checks[:8])) == []
    assert [(lint.line, lint.code) for lint in lints(checks)] == [(9, "too_many_checks")]
