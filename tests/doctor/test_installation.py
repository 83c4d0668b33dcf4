"""The doctor names what is missing or shadowed on this machine, and its report holds no secret."""

import os
import sys
from pathlib import Path

import pytest

from flower_ls.doctor.installation import (
    examine_commands,
    examine_installation,
    examine_plugins,
    examine_program,
    own_command,
)
from flower_ls.testing import error, say
from flower_ls.testing.model import KEY
from tests.client import Refused
from tests.lines import Held


def program(folder, text="", name="flower-ls"):
    folder.mkdir(parents=True)
    (folder / name).write_text(f"#!/bin/sh\n# {folder}\n{text}\n")
    (folder / name).chmod(0o755)
    return folder / name


def path_of(*programs):
    return {"PATH": os.pathsep.join(str(each.parent) for each in programs)}


def test_our_own_command_is_found_where_it_was_installed():
    assert own_command() == Path(sys.executable).with_name("flower-ls")


@pytest.mark.parametrize(
    ("system", "shell", "advice"),
    [
        ("darwin", "/bin/zsh", "~/.zshrc"),
        ("darwin", "/bin/bash", "~/.bash_profile"),
        ("linux", "/bin/bash", "~/.bashrc"),
        ("linux", "/usr/bin/fish", "fish_add_path"),
    ],
)
def test_a_folder_that_is_not_on_the_path_is_named(tmp_path, monkeypatch, system, shell, advice):
    own = program(tmp_path / "Library/Python/3.11/bin")
    monkeypatch.setattr(sys, "platform", system)
    finding = examine_commands(own, {"PATH": str(tmp_path), "SHELL": shell})
    assert all(words in finding.advice for words in (advice, str(own.parent), "-m flower_ls"))


def test_copies_that_shadow_each_other_are_all_named(tmp_path):
    own, other = program(tmp_path / "uv"), program(tmp_path / "pipx")
    (link := tmp_path / "flower-ls").symlink_to(own)
    assert examine_commands(own, path_of(link, own)).state == "ok"
    finding = examine_commands(own, path_of(other, link))
    assert finding.text.startswith("A shell runs a different copy")
    assert finding.text.splitlines()[1:] == [str(other), f"{link} (this one)"]


async def test_missing_programs_and_an_unusable_state_folder_are_problems(tmp_path):
    (tmp_path / "file").touch()
    findings = await examine_installation({"PATH": str(tmp_path), "XDG_STATE_HOME": str(tmp_path / "file")})
    assert [each.name for each in findings if each.state == "problem"] == ["git", "bash", "state"]


async def test_a_program_that_does_not_run_is_quoted(tmp_path):
    broken = program(tmp_path / "bin", "echo 'libstdc++.so.6: not found' >&2; exit 127")
    assert (
        "exit code 127. libstdc++.so.6: not found" in (await examine_program("binary", broken, {}, "")).text
    )


def test_a_plugin_that_cannot_load_is_named(tmp_path):
    program(tmp_path / "sound/skills/deploy", name="SKILL.md")
    program(tmp_path / "broken/.claude-plugin", name="plugin.json")
    (tmp_path / "empty").mkdir()
    added = [tmp_path / name for name in ("sound", "broken", "empty", "absent")]
    findings = list(examine_plugins(tmp_path / "ours", added))
    assert [each.state for each in findings] == ["problem", "ok", "warning", "warning", "warning"]
    assert findings[1].text.endswith(": deploy")


async def test_the_editor_can_try_settings_and_gets_no_secret_back(host, environ, model, home):
    token, header, hook = "tried-0123456789abcdefghij", "header-0123456789", "hook-0123456789"
    model.script[""] = error(401, f"{token} {header} and {KEY} are wrong")
    client = await host.connect(environ | {"FLOWER_NOTIFY": f"curl {model.url}/{hook}"})
    tried = {"ANTHROPIC_AUTH_TOKEN": token, "ANTHROPIC_CUSTOM_HEADERS": f"X-Key: {header}"}
    result = await client.flower("doctor", settings=tried)
    assert model.requests[0].headers["authorization"] == f"Bearer {token}"
    assert [each["code"] for each in result["findings"] if each["state"] == "problem"] == ["auth"]
    assert not any(secret in str(result) for secret in (token, header, hook, KEY))
    assert not any(private in result["report"] for private in (token[-4:], str(home)))


async def test_broken_settings_are_a_finding_and_not_a_refusal(client, project):
    (project / "flower.toml").write_text("rounds = many")
    findings = {each["name"]: each for each in (await client.flower("doctor"))["findings"]}
    assert (findings["binary"]["state"], findings["settings"]["code"]) == ("ok", "bad_setting")


async def test_it_can_be_cancelled(client, model):
    model.script[""] = held = Held(say("OK"))
    asked = client.ask("flower/doctor", {})
    await held.reached.wait()
    client.notify("$/cancelRequest", {"id": asked})
    with pytest.raises(Refused, match="cancelled"):
        await client.reply(asked)
