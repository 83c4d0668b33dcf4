"""A `.env` as people save it gives the values of a clean one, or a message with file, line and cause."""

import pytest

KEY = "sk-made-up-0123456789abcdef"
CLEAN = f"ANTHROPIC_API_KEY={KEY}\nANTHROPIC_MODEL=glm-4.6\n"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        f"# 我的密钥\n{CLEAN}".encode("gbk"),
        f"# 請填寫金鑰\n{CLEAN}".encode("big5"),
        f"# ここにキーを書く\n{CLEAN}".encode("shift_jis"),
        f"# clé d’accès\n{CLEAN}".encode("cp1252"),
        CLEAN.replace("ANTHROPIC", "export ANTHROPIC").encode(),
        CLEAN.replace("=", '="').replace("\n", '"\n').encode(),
        CLEAN.replace("=", "='").replace("\n", "' # mine\n").encode(),
        CLEAN.replace("=", " = ").replace("\n", " \t\n\n  ").encode(),
        CLEAN.rstrip().encode(),
        f"ANTHROPIC_API_KEY=old\n{CLEAN}ANTHROPIC_API_KEY=\n# ANTHROPIC_MODEL: other".encode(),
        f"not a setting\nFLOWER_PORT=5555\nCERT='a\nb'\n{CLEAN}BROKEN=\"".encode(),
    ],
)
def test_it_reads_like_a_clean_file(machine, data):
    machine.workspace_file.write_bytes(data)
    settings = machine.resolve()
    assert settings.agent_environ(None)["ANTHROPIC_API_KEY"] == KEY
    assert (settings.model, settings.warnings) == ("glm-4.6", ())


@pytest.mark.parametrize(
    "line",
    [
        f'ANTHROPIC_API_KEY="{KEY}',
        f"ANTHROPIC_API_KEY: {KEY}",
        f"ANTHROPIC_API_KEY＝{KEY}",
        f"ANTHROPIC_API_KEY=“{KEY}”",
        f"set ANTHROPIC_API_KEY={KEY}",
        f'$env:ANTHROPIC_API_KEY = "{KEY}"',
        f'OTHER="unclosed\nANTHROPIC_API_KEY="{KEY}"',
    ],
)
def test_a_broken_line_of_ours_is_refused_without_showing_the_key(machine, line):
    machine.workspace_file.write_text(f"A=1\n\n{line}\n")
    message = machine.refusal()
    assert f"{machine.workspace_file}, line 3" in message
    assert "ANTHROPIC_API_KEY" in message
    assert KEY not in message


def test_nothing_is_interpolated(machine):
    machine.write(machine.workspace_file, ANTHROPIC_API_KEY="${SECRET}")
    settings = machine.resolve(SECRET=KEY)
    assert settings.agent_environ(None)["ANTHROPIC_API_KEY"] == "${SECRET}"
    assert "is not expanded" in settings.warnings[0]


def test_a_virtualenv_is_no_file(machine):
    machine.workspace_file.mkdir()
    assert machine.resolve().warnings == ()


def test_a_file_that_is_not_text_stops_us_only_if_it_is_ours(machine):
    encrypted = b"\0GITCRYPT\0" + bytes(range(256))
    machine.workspace_file.write_bytes(encrypted)
    assert f"{machine.workspace_file} cannot be read" in machine.resolve().warnings[0]
    machine.user_file.write_bytes(encrypted)
    assert f"{machine.user_file} cannot be read" in machine.refusal()


def test_a_stray_line_in_the_users_file_is_pointed_out_but_not_shown(machine):
    machine.user_file.write_text(KEY)
    assert machine.resolve().warnings == (f"{machine.user_file}, line 1 is ignored. Write it as NAME=value.",)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("FLOWER_WORKER", "FLOWER_WORKERS"),
        ("ANTROPIC_API_KEY", "ANTHROPIC_API_KEY"),
        ("anthropic_model", "ANTHROPIC_MODEL"),
    ],
)
def test_a_mistyped_name_gets_a_suggestion(machine, typed, meant):
    machine.write(machine.workspace_file, **{typed: "2"})
    assert machine.resolve().warnings == (
        f"{typed} ({machine.workspace_file}, line 1) is ignored. Did you mean {meant}?",
    )
