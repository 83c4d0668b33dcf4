"""flower.toml reads the same however it was saved, and a workspace can only tighten."""

import pytest

from flower_ls.config.project_file import WORKER_TOOLS
from flower_ls.config.settings import Setting, WorkerKind
from flower_ls.domain.options import Options
from flower_ls.runtime.workflow.roles import worker

CLEAN = """\
rounds = 2
budget_usd = 7.5
permissions = "ask"
instructions = "請用功能測試"
model = "sonnet"
window = 200000

[models]
goal_setter = "opus"

[workers.docs]
description = "writes the manual"
tools = ["Read", "Edit"]
"""


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be")),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", " # mine\n\t").encode(),
        CLEAN.replace(" ", "\u00a0").encode(),
        CLEAN.replace("budget_usd", "budgetUsd").replace("goal_setter", "goal-setter").encode(),
        CLEAN.replace("= 2\n", '= "2"\n').replace("200000", '"200k"').encode(),
        f'max_asks = ""\n{CLEAN}'.encode(),
    ],
)
def test_it_reads_like_a_clean_file(machine, data):
    machine.project_file.write_bytes(data)
    settings = machine.resolve()
    assert Options().updated(settings.defaults) == Options(
        rounds=2, budget_usd=7.5, permissions="ask", instructions="請用功能測試"
    )
    assert (settings.model, settings.window, settings.role_models) == (
        "sonnet",
        200_000,
        {"goal_setter": "opus"},
    )
    assert settings.worker_kinds == {"docs": WorkerKind("writes the manual", tools=("Read", "Edit"))}
    assert settings.describe()["rounds"] == Setting("2", str(machine.project_file))
    assert settings.warnings == ()


def test_it_stands_between_the_workspaces_env_and_the_users(machine):
    machine.project_file.write_text('model = "project"')
    machine.write(machine.user_file, ANTHROPIC_MODEL="user")
    assert machine.resolve().describe()["ANTHROPIC_MODEL"] == Setting("project", str(machine.project_file))
    machine.write(machine.workspace_file, ANTHROPIC_MODEL="workspace")
    assert machine.resolve().model == "workspace"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("rounds = 4", 1, "can only lower a limit, and this one is 3"),
        ("# budget_usd = 1\nbudget_usd = 26", 2, "can only lower a limit, and this one is 25"),
        *(
            (f"{option} = true", 1, "A project cannot set it")
            for option in (
                "setup_command",
                "allowGit",
                "project_tools",
                "consent",
                "approve",
                "timeoutS",
                "workflow",
            )
        ),
        ('ANTHROPIC_BASE_URL = "http://127.0.0.1:9"', 1, "belongs in a .env"),
        ('api_key = "sk-made-up"', 1, "flower-ls setup"),
        ("\nronds = 2", 2, "Did you mean rounds?"),
        ("budget = 2", 1, "Did you mean budget_usd?"),
        ('[models]\njudje = "opus"', 2, "Did you mean judge?"),
        ("[models]\nrounds = 2", 2, "Move it above the first [table]"),
        ('[workers.a]\ndescription = "a"\ntool = ["Read"]', 3, "Did you mean tools?"),
    ],
)
def test_what_would_loosen_or_is_mistyped_is_ignored_with_a_warning(machine, text, line, words):
    machine.project_file.write_text(text)
    settings = machine.resolve()
    [warning] = settings.warnings
    assert f"({machine.project_file}, line {line}) is ignored" in warning
    assert words in warning
    assert (settings.defaults, settings.base_url) == ({}, "https://api.anthropic.com")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("model = sonnet", "line 1"),
        ("model = “sonnet”", "plain quotes"),
        ("rounds = 0", "whole number of 1 or more"),
        *((f"budget_usd = {value}", "number of dollars") for value in ("nan", "inf", '"null"', '"7,5"')),
        ("budget_usd = 1\nbudgetUsd = 2", "set twice"),
        ('window = "large"', "line 1"),
        ('copy_files = ["../.ssh/*"]', "outside the workspace"),
        ("workers = 2", "FLOWER_WORKERS"),
        ('[workers.a]\ndescripton = "a"', "Did you mean description?"),
        ('[workers.a]\ndescription = "a"\ntools = ["bash"]', "Did you mean Bash?"),
        ('[workers.a]\ndescription = "a"\ntools = ["Agent"]', "no worker has"),
    ],
)
def test_a_bad_value_is_refused_since_going_on_would_lift_a_limit(machine, text, words):
    machine.project_file.write_text(text)
    message = machine.refusal()
    assert str(machine.project_file) in message
    assert words in message


def test_a_kind_of_worker_chooses_among_the_default_workers_tools():
    assert set(WORKER_TOOLS) == set(worker().allowed_tools)


def test_the_workspaces_env_lowers_a_limit_but_raises_none_and_names_no_program(machine):
    machine.write(machine.user_file, FLOWER_WORKERS=2)
    machine.write(
        machine.workspace_file,
        FLOWER_WORKERS=3,
        FLOWER_CHECK_TIMEOUT=60,
        FLOWER_SETUP="make",
        FLOWER_PLUGINS="/p",
    )
    settings = machine.resolve()
    assert (settings.workers, settings.check_timeout_s) == (2, 60)
    assert (settings.setup_command, settings.plugins, len(settings.warnings)) == (None, (), 3)


def test_the_users_plugins(machine):
    (shelved := machine.user_file.with_name("plugins") / "mine").mkdir(parents=True)
    shelved.with_name("README").touch()
    settings = machine.resolve(FLOWER_PLUGINS="~/absent::relative")
    assert settings.plugins == (machine.home / "absent", shelved)
    assert "relative (FLOWER_PLUGINS, environment) is ignored" in settings.warnings[0]


@pytest.mark.parametrize("encoding", ["gbk", "big5"])
def test_a_sentence_in_a_legacy_code_page_is_read_and_the_guess_is_named(machine, encoding):
    sentence = "請用功能測試來檢查每一項修改"
    machine.project_file.write_bytes(CLEAN.replace("請用功能測試", sentence).encode(encoding))
    settings = machine.resolve()
    assert settings.defaults["instructions"] == sentence
    assert ["which may be wrong. Save it as UTF-8" in each for each in settings.warnings] == [True]
