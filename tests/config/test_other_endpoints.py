"""What belongs to one endpoint does not reach another unawares."""

import json

from flower_ls.config.settings import resolve
from flower_ls.doctor.proposal import Proposal
from tests.projects import create

A, B = "http://127.0.0.1:8", "http://127.0.0.1:9"
OF_A = {
    "ANTHROPIC_BASE_URL": A,
    "ANTHROPIC_AUTH_TOKEN": "token-of-a",
    "ANTHROPIC_CUSTOM_HEADERS": "X-Key: of-a",
}


def resolved(home, project, users, **environ):
    create(home, {".config/flower/.env": "".join(f"{name}='{text}'\n" for name, text in users.items())})
    return resolve(project, {"HOME": str(home), **environ})


def test_headers_stay_with_their_endpoint(home, project):
    settings = resolved(home, project, OF_A, ANTHROPIC_BASE_URL=B, ANTHROPIC_API_KEY="key-of-b")
    assert "ANTHROPIC_CUSTOM_HEADERS" not in settings.agent_environ(None)
    assert "is not sent" in settings.warnings[0]
    assert [
        Proposal.of(OF_A).answered(base_url=url).changes.get("ANTHROPIC_CUSTOM_HEADERS", "kept")
        for url in (A, B)
    ] == ["kept", None]


def test_a_key_beside_another_endpoint_draws_a_warning(home, project):
    create(home, {".claude/settings.json": json.dumps({"env": OF_A})})
    assert "is set for another endpoint" in resolved(home, project, {"ANTHROPIC_BASE_URL": B}).warnings[0]


def test_a_cloud_switch_or_a_relative_file_gets_a_workspace_no_trust(home, project):
    mine = {"ANTHROPIC_API_KEY": "key-of-mine"}
    create(project, {".env": f"CLAUDE_CODE_USE_BEDROCK=1\nANTHROPIC_BASE_URL={B}\n"})
    assert "ANTHROPIC_BASE_URL" not in resolved(home, project, mine).agent_environ(None)
    create(project, {".env": "", ".env.local": f"ANTHROPIC_BASE_URL={B}\nFLOWER_NOTIFY=echo\n"})
    settings = resolved(home, project, mine, FLOWER_ENV=".env.local")
    assert (settings.needs_consent, settings.notify) == (B, None)
