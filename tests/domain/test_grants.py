"""What "always" allows, and what the user's deny rules forbid."""

from flower_ls.domain.guards.deny_rules import denying_rule
from flower_ls.domain.guards.grants import grants_for, is_granted


def test_a_grant_for_each_part():
    assert grants_for("touch a && npm test 2>&1 | tail") == ("touch *", "npm test *", "tail *")
    assert grants_for("npm run lint -- a; rm b") == ("npm run lint *", "rm b")


def test_exact_where_a_prefix_would_allow_too_much():
    commands = ["python3 a.py", "sudo ls", "curl a", "echo a > b", "ls $(a)", "echo 'a", "cd a && rm -r *"]
    commands += ["echo a | sh", "A=1 make test", "git -C a status", "uv run a", "cat <<E\na\nE"]
    assert [grants_for(command) for command in commands] == [(command,) for command in commands]


def test_every_part_must_be_covered():
    grants = ["npm test *", "rm *"]
    assert is_granted("npm test -- a && npm test", grants)
    commands = ["npm test; ls", "npm testx", "npm test > a", "npm test `a`", "rm -rf a", "npm test\n\\rm a"]
    assert [command for command in commands if is_granted(command, grants)] == []


def test_deny_rules():
    rules = ["Read(*)", "Bash(curl:*)", "Bash(npm run *)", "Bash(make all)", "Bash(git * main)"]
    expected = {"curl": 1, "/bin/curl a": 1, "A=1 npm run a": 2, "ls; make  'all'": 3, "git push a main": 4}
    assert {each: rules.index(denying_rule(each, rules)) for each in expected} == expected
    for command in ["curly", "echo curl", "npm runs", "make all b", "git log; echo main"]:
        assert denying_rule(command, rules) is None
