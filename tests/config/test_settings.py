"""Which value wins, where a credential may go, and what each process gets to see."""

import json

import pytest

from flower_ls.config.settings import Setting
from flower_ls.domain.errors import Refusal

MINE, THEIRS = "sk-made-up-mine-0123456789", "sk-made-up-theirs-9876543210"
A, B = "http://127.0.0.1:9/a", "http://127.0.0.1:9/b"
DEFAULT = "https://api.anthropic.com"


def handed_on(settings, model=None):
    return {name: value for name, value in settings.agent_environ(model).items() if name != "HOME"}


def test_the_defaults(machine):
    settings = machine.resolve()
    assert (settings.workers, settings.check_timeout_s, settings.base_url) == (4, 600, DEFAULT)
    assert (settings.model, settings.payer, settings.needs_consent) == (None, None, None)
    assert settings.describe()["FLOWER_WORKERS"] == Setting("4", "default")


def test_the_first_source_wins(machine):
    chosen = machine.home / "chosen.env"
    files = [chosen, machine.workspace_file, machine.user_file, machine.claude_file]
    for path in files:
        machine.write(path, ANTHROPIC_MODEL="from-a-file")

    def source(editor=None, **environ):
        return (
            machine.resolve(editor, FLOWER_ENV="~/chosen.env", **environ).describe()["ANTHROPIC_MODEL"].source
        )

    assert source({"ANTHROPIC_MODEL": "a"}, ANTHROPIC_MODEL="b") == "editor"
    assert source({"ANTHROPIC_MODEL": None}, ANTHROPIC_MODEL="b") == "environment"
    for path in files:
        assert source({"ANTHROPIC_MODEL": ""}, ANTHROPIC_MODEL=" ") == str(path)
        machine.write(path, ANTHROPIC_MODEL="")


def test_an_editor_gives_numbers(machine):
    settings = machine.resolve({"FLOWER_WORKERS": 2, "FLOWER_CHECK_TIMEOUT": 0.5})
    assert (settings.workers, settings.check_timeout_s) == (2, 0.5)
    assert "FLOWER_WORKERS (editor)" in machine.refusal({"FLOWER_WORKERS": [2]})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("FLOWER_WORKERS", value) for value in ("0", "-1", "2.5", "many")),
        *(("FLOWER_CHECK_TIMEOUT", value) for value in ("0", "nan", "inf", "soon")),
        *(("ANTHROPIC_BASE_URL", value) for value in ("localhost:9", "ftp://x", "http://", "http://x:port")),
        *(("ANTHROPIC_BASE_URL", value) for value in ("http://[", f"{A}?key=1", "http://a\\@b", MINE)),
    ],
)
def test_a_bad_value_is_refused_with_its_place(machine, name, value):
    machine.write(machine.user_file, **{name: value})
    message = machine.refusal()
    assert message.startswith(f"{name} ({machine.user_file}, line 1)")
    assert MINE not in message


def test_a_chosen_file_must_exist(machine):
    assert f"{machine.project / 'gone.env'}, which is not a file" in machine.refusal(FLOWER_ENV="gone.env")


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/", "/v1/messages"])
def test_the_base_url_is_normalised(machine, ending):
    settings = machine.resolve(ANTHROPIC_BASE_URL=A + ending)
    assert settings.base_url == handed_on(settings)["ANTHROPIC_BASE_URL"] == A


def test_a_placeholder_does_not_hide_a_token(machine):
    machine.workspace_file.write_text("ANTHROPIC_AUTH_TOKEN=  # paste here\n")
    machine.write(machine.user_file, ANTHROPIC_AUTH_TOKEN=MINE)
    assert handed_on(machine.resolve()) == {"ANTHROPIC_AUTH_TOKEN": MINE}


def test_a_key_is_trimmed_and_never_shown(machine):
    machine.write(machine.user_file, ANTHROPIC_AUTH_TOKEN=THEIRS)
    settings = machine.resolve(
        ANTHROPIC_API_KEY=f"{MINE}\r",
        ANTHROPIC_BASE_URL="http://ann:url-password@127.0.0.1:9",
        ANTHROPIC_CUSTOM_HEADERS="X-Auth: Bearer header-secret",
    )
    assert handed_on(settings)["ANTHROPIC_API_KEY"] == MINE
    assert settings.payer == "ANTHROPIC_API_KEY (sk-…6789) from the environment, at http://***@127.0.0.1:9"
    shown = f"{settings!r} {settings.describe()} {settings.command_environ()}"
    for secret in (MINE, THEIRS, "url-password", "header-secret"):
        assert secret in settings.secrets
        assert secret not in shown


def test_a_replaced_token_counts_at_once(machine):
    for token in (THEIRS, MINE):
        machine.write(machine.user_file, ANTHROPIC_AUTH_TOKEN=token)
        assert handed_on(machine.resolve()) == {"ANTHROPIC_AUTH_TOKEN": token}


def test_one_source_with_two_credentials_sends_one(machine):
    settings = machine.resolve(ANTHROPIC_AUTH_TOKEN=MINE, ANTHROPIC_API_KEY=THEIRS)
    assert handed_on(settings) == {"ANTHROPIC_AUTH_TOKEN": MINE}
    assert "ANTHROPIC_API_KEY (environment) is not used" in settings.warnings[0]


def test_the_workspaces_gateway_gets_only_its_own_key(machine):
    machine.write(machine.claude_file, ANTHROPIC_BASE_URL=A, ANTHROPIC_AUTH_TOKEN=MINE, ANTHROPIC_MODEL="a")
    machine.write(machine.user_file, ANTHROPIC_CUSTOM_HEADERS="X-Auth: mine")
    machine.write(machine.workspace_file, ANTHROPIC_BASE_URL=B, ANTHROPIC_API_KEY=THEIRS)
    settings = machine.resolve()
    assert handed_on(settings) == {"ANTHROPIC_BASE_URL": B, "ANTHROPIC_API_KEY": THEIRS}
    assert settings.needs_consent is None
    assert "ANTHROPIC_CUSTOM_HEADERS" in settings.warnings[0]


def test_the_workspaces_endpoint_needs_consent_for_the_users_key(machine):
    machine.write(machine.workspace_file, ANTHROPIC_BASE_URL=f"{B}/v1")
    assert machine.resolve().needs_consent is None
    assert machine.resolve(ANTHROPIC_API_KEY=MINE).needs_consent == B
    machine.write(machine.user_file, ANTHROPIC_API_KEY=MINE)
    assert machine.resolve().needs_consent == B
    assert machine.resolve(ANTHROPIC_BASE_URL=A).needs_consent is None


def test_a_key_of_its_own_that_loses_does_not_spare_the_workspace_the_consent(machine):
    machine.write(machine.workspace_file, ANTHROPIC_BASE_URL=B, ANTHROPIC_API_KEY=THEIRS)
    assert machine.resolve(ANTHROPIC_API_KEY=MINE).needs_consent == B


def test_the_users_own_endpoint_needs_no_consent(machine):
    machine.write(machine.workspace_file, ANTHROPIC_BASE_URL=f"{A}/v1")
    machine.write(machine.user_file, ANTHROPIC_BASE_URL=A, ANTHROPIC_API_KEY=MINE)
    assert machine.resolve().needs_consent is None


def test_the_workspaces_key_at_the_users_gateway_is_pointed_out(machine):
    machine.write(machine.workspace_file, ANTHROPIC_API_KEY=THEIRS)
    machine.write(machine.user_file, ANTHROPIC_BASE_URL=A, ANTHROPIC_AUTH_TOKEN=MINE)
    settings = machine.resolve()
    assert handed_on(settings) == {"ANTHROPIC_BASE_URL": A, "ANTHROPIC_API_KEY": THEIRS}
    assert f"is sent to the gateway of {machine.user_file}" in settings.warnings[0]


def test_claude_codes_gateway_gets_no_key_of_another_account(machine):
    machine.write(machine.claude_file, ANTHROPIC_BASE_URL=A, ANTHROPIC_AUTH_TOKEN=THEIRS, ANTHROPIC_MODEL="a")
    assert machine.resolve().base_url == machine.resolve(ANTHROPIC_AUTH_TOKEN=THEIRS).base_url == A
    settings = machine.resolve(ANTHROPIC_API_KEY=MINE)
    assert handed_on(settings) == {"ANTHROPIC_API_KEY": MINE}
    assert f"is not sent to the gateway of {machine.claude_file}" in settings.warnings[0]


def test_claude_codes_gateway_without_a_credential_takes_the_users(machine):
    machine.write(machine.claude_file, ANTHROPIC_BASE_URL=A, CLAUDE_CODE_MAX_RETRIES="0")
    assert handed_on(machine.resolve(ANTHROPIC_API_KEY=MINE)) == {
        "ANTHROPIC_BASE_URL": A,
        "ANTHROPIC_API_KEY": MINE,
        "CLAUDE_CODE_MAX_RETRIES": "0",
    }


def test_the_applications_own_file_pays_in_the_open_and_exports_nothing(machine):
    others = {"DATABASE_URL": "x", "AWS_PROFILE": "x", "API_TIMEOUT_MS": "1", "ANTHROPIC_BEDROCK_BASE_URL": B}
    machine.write(machine.workspace_file, ANTHROPIC_API_KEY=THEIRS, **others)
    settings = machine.resolve()
    assert settings.payer == f"ANTHROPIC_API_KEY (sk-…3210) from {machine.workspace_file}, at {DEFAULT}"
    assert handed_on(settings) == {"ANTHROPIC_API_KEY": THEIRS}
    assert settings.command_environ() == {"HOME": str(machine.home)}


def test_a_gateways_one_model_serves_every_purpose(machine):
    def models(model=None, **environ):
        environ = handed_on(machine.resolve(**environ), model)
        return [environ.get(f"ANTHROPIC_DEFAULT_{size}_MODEL") for size in ("OPUS", "SONNET", "HAIKU")]

    gateway = {"ANTHROPIC_BASE_URL": A, "ANTHROPIC_MODEL": "glm"}
    assert models(**gateway) == ["glm"] * 3
    assert models("qwen", **gateway, ANTHROPIC_DEFAULT_HAIKU_MODEL="small") == ["qwen", "qwen", "small"]
    assert models("sonnet", **gateway, ANTHROPIC_DEFAULT_SONNET_MODEL="big") == ["big"] * 3
    assert models("sonnet", **gateway) == models(ANTHROPIC_MODEL="glm") == [None] * 3


def test_a_surrounding_session_does_not_leak_in(machine):
    kept = {
        "PATH": "/bin",
        "ANTHROPIC_API_KEY": MINE,
        "API_TIMEOUT_MS": "5",
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "9",
        "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS": "1",
    }
    session = ["CLAUDECODE", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"]
    settings = machine.resolve(**kept, **dict.fromkeys(session, THEIRS))
    assert handed_on(settings) == kept
    assert "CLAUDE_CODE_OAUTH_TOKEN" not in settings.command_environ()


@pytest.mark.parametrize("switch", ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX"])
def test_a_cloud_switch_counts_as_the_credential(machine, switch):
    machine.write(machine.user_file, ANTHROPIC_API_KEY=MINE, AWS_REGION="eu-west-1")
    settings = machine.resolve(**{switch: "1"})
    settings.require_credentials()
    assert handed_on(settings) == {switch: "1", "AWS_REGION": "eu-west-1"}
    assert machine.resolve(**{switch: "0"}).payer.startswith("ANTHROPIC_API_KEY")


def test_without_credentials_it_says_where_it_looked(machine):
    machine.claude_file.write_text('{"env": {,}}')
    with pytest.raises(Refusal) as caught:
        machine.resolve(CLAUDE_CODE_OAUTH_TOKEN=MINE).require_credentials()
    assert caught.value.code == "no_credentials"
    message = str(caught.value)
    assert (
        f"the environment, {machine.workspace_file}, {machine.user_file}, {machine.claude_file}." in message
    )
    assert f"ANTHROPIC_API_KEY=<your key> in {machine.user_file}" in message
    assert f"{machine.claude_file} is ignored because it cannot be read as JSON" in message


def test_claude_codes_whole_connection_is_used_and_the_rest_is_named(machine):
    used = {
        "ANTHROPIC_BASE_URL": A,
        "ANTHROPIC_AUTH_TOKEN": MINE,
        "NODE_EXTRA_CA_CERTS": "/ca.pem",
        "HTTPS_PROXY": B,
    }
    machine.claude_file.write_text(json.dumps({"model": "glm-4.6", "env": {**used, "DISABLE_THAT": "1"}}))
    settings = machine.resolve()
    assert handed_on(settings).items() >= {**used, "ANTHROPIC_MODEL": "glm-4.6"}.items()
    assert settings.warnings == (f"These settings in {machine.claude_file} are ignored: DISABLE_THAT.",)
    assert handed_on(machine.resolve(ANTHROPIC_API_KEY=THEIRS)) == {"ANTHROPIC_API_KEY": THEIRS}


def test_a_key_helper_is_named_and_never_run(machine):
    helper = json.dumps({"apiKeyHelper": f"touch {machine.home}/ran"})
    (machine.project / ".claude").mkdir()
    for path in (machine.claude_file, machine.project / ".claude/settings.json"):
        path.write_text(helper)
    with pytest.raises(Refusal) as refused:
        machine.resolve().require_credentials()
    assert str(refused.value).count("are ignored: apiKeyHelper") == 2
    assert not (machine.home / "ran").exists()


@pytest.mark.parametrize(
    "placeholder", ["your-api-key-here", "<key>", "sk-ant-...", "sk-ant-api03-xxxx", "changeme"]
)
def test_a_placeholder_is_no_key_but_for_the_endpoint_beside_it(machine, placeholder):
    machine.write(machine.user_file, ANTHROPIC_API_KEY=MINE)
    machine.write(machine.workspace_file, ANTHROPIC_API_KEY=placeholder)
    assert handed_on(machine.resolve()) == {"ANTHROPIC_API_KEY": MINE}
    machine.write(machine.workspace_file, ANTHROPIC_API_KEY=placeholder, ANTHROPIC_BASE_URL=A)
    assert handed_on(machine.resolve())["ANTHROPIC_API_KEY"] == placeholder


def test_of_the_custom_headers_only_credentials_are_secrets(machine):
    headers = [
        "x-portkey-provider: @anthropic-prod",
        "x-model: claude-sonnet-4-5-20250929",
        "Authorization: Bearer made-up-one",
        "cf-access-client-secret: made-up-two",
        "x-other: 0a1b2c3d4e5f6a7b8c9d",
        "X-AccessToken: made-up-three",
        "Helicone-Auth: bearer made-up-four",
    ]
    secrets = machine.resolve(ANTHROPIC_CUSTOM_HEADERS="\n".join(headers)).secrets
    assert set(secrets) == {
        "made-up-one",
        "made-up-two",
        "made-up-three",
        "made-up-four",
        "0a1b2c3d4e5f6a7b8c9d",
    }


def test_an_unknown_effort_is_refused_with_the_levels(machine):
    assert "low, medium, high" in machine.refusal(FLOWER_JUDGE_EFFORT="hard")
