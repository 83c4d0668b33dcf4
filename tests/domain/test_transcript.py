"""Where a turn that was cut short goes on from."""

import pytest

from flower_ls.domain.transcript import entries_to_keep, is_call_in_text, unacted

PROMPT = {"type": "user", "message": {"content": "Go"}}
ERROR = {"type": "assistant", "message": {"id": "e", "model": "<synthetic>", "content": []}}


def reply(message_id, tool=None):
    block = {"type": "tool_use", "id": tool, "name": tool} if tool else {"type": "text", "text": "Done."}
    return {"type": "assistant", "message": {"id": message_id, "content": [block]}}


def result(tool):
    return {"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": tool}]}}


ASK = "mcp__flower__ask"
ALL = {"Read", "Bash", ASK}


@pytest.mark.parametrize(
    ("turn", "returned", "kept"),
    [
        pytest.param([PROMPT, ERROR], ALL, 0, id="no reply: the message is sent again"),
        pytest.param([PROMPT, reply("1", ASK), result(ASK), reply("2")], ALL, 0, id="an orphan went on"),
        pytest.param([PROMPT, reply("1")], ALL, 0, id="a final text that the journal lacks"),
        pytest.param([PROMPT, reply("1", "Read"), result("Read"), ERROR], ALL, 4, id="in mid-turn"),
        pytest.param(
            [PROMPT, reply("1", "Read"), result("Read"), reply("2", ASK), result(ASK)], ALL, 3, id="an intent"
        ),
        pytest.param([PROMPT, reply("1", "Bash"), reply("1", ASK)], ALL, 3, id="an intent beside a command"),
        pytest.param(
            [PROMPT, reply("1", "Bash"), result("Bash")], set(), 2, id="a killed command's exit code"
        ),
        pytest.param(
            [PROMPT, reply("1", "Bash"), result("Bash"), reply("2", "Edit")], ALL, 3, id="a blocked call"
        ),
    ],
)
def test_worth_keeping(turn, returned, kept):
    assert entries_to_keep(turn, ALL, returned) == kept


def test_an_intent_that_stays_is_named_as_not_acted_on():
    assert unacted([PROMPT, reply("1", "Bash"), reply("1", ASK), result("Bash"), result(ASK)]) == ["ask"]


@pytest.mark.parametrize(
    ("text", "is_call"),
    [
        (
            'Next:\n<function_calls>\n<invoke name="Bash">\n</invoke>',
            True,
        ),
        ('<｜DSML｜invoke name="delegate">x</｜DSML｜invoke>', True),
        ("<tool_call>Bash\n<arg_key>command</arg_key><arg_value>ls</arg_value>\n</tool_call>", True),
        ("<|tool_call_begin|>functions.Bash:0<|tool_call_argument_begin|>{}<|tool_call_end|>", True),
        ('[TOOL_CALLS]bash[ARGS]{"command": "ls"}', True),
        ('```json\n{"name": "Bash", "input": {"command": "ls"}}\n```', True),
        (
            '<invoke name="Bash">echo `date`</invoke>\nI will wait.',
            True,
        ),
        ('The parser now accepts `<invoke name="Bash">` (see parse.py)', False),
        ('It now parses this:\n```xml\n<invoke name="Bash"></invoke>\n```\nAll tests pass.', False),
        ('The fixture is {"name": "Ada", "input": 3}', False),
        ('<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>mcp__flower__delegate<｜tool▁sep｜>{"job":"x"}', True),
        ('<tool_call>\n{"arguments": {"command": "ls"}, "name": "Bash"}\n</tool_call>', True),
        ('<tool_call>{"name":"made_up","arguments":{}}</tool_call>', True),
        ("<|channel|>commentary to=functions.Bash <|constrain|>json<|message|>{}", True),
        ("<Bash><command>ls</command></Bash>", True),
        ('[Tool call: Bash]\n{"command":"ls"}', True),
        ("The log showed <function bash at 0x7f12> because the call lacked parentheses.", False),
        ("See [function bash](src/io.py)", False),
        ("The parser now skips a lone <tool_call> tag.", False),
        ("See [tools](docs/bash.md)", False),
        ("Done (checked with Bash)", False),
    ],
)
def test_a_call_written_as_text(text, is_call):
    assert is_call_in_text(text, ["Bash", "delegate"]) == is_call
