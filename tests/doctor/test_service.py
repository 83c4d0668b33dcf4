"""One tiny request tells a wrong key from a wrong URL from an unknown model from no credit."""

import shutil
import ssl

import anyio
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from aiohttp.test_utils import TestServer as Server

from flower_ls.config.settings import resolve
from flower_ls.doctor.service import examine_service
from flower_ls.testing import Reply, error, say
from flower_ls.testing.model import KEY


@pytest.fixture
def examine(project, environ):
    async def examine(consent=False, **variables):
        settings = resolve(project, environ | {"ANTHROPIC_MODEL": "claude-sonnet-4-6"} | variables)
        return await examine_service(settings, request=True, consent=consent)

    return examine


async def test_a_sound_service_gets_one_tiny_request(examine, model):
    model.script[""] = say("OK")
    findings = await examine(ANTHROPIC_BASE_URL=f"{model.url}/v1/", ANTHROPIC_CUSTOM_HEADERS="X-Team: blue")
    assert [each.state for each in findings] == ["ok", "ok"]
    [request] = model.requests
    assert (request.body["model"], request.body["max_tokens"]) == ("claude-sonnet-4-6", 16)
    assert (request.headers["x-api-key"], request.headers["x-team"]) == (KEY, "blue")


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (error(401, f"invalid x-api-key {KEY}"), "auth"),
        (error(401, "This key may not use claude-sonnet-4-6"), "auth"),
        (error(403, "Token expired"), "auth"),
        (error(404, "model: claude-sonnet-4-6", "not_found_error"), "model"),
        (error(400, "模型不存在，请检查模型代码。"), "model"),
        (error(400, "Invalid model name passed in model=claude-sonnet-4-6"), "model"),
        (error(403, "This token has no access to claude-sonnet-4-6"), "model"),
        (error(503, "No available channel for claude-sonnet-4-6"), "model"),
        (error(404, "Not found", "not_found_error"), "url"),
        (Reply(status=404, body="<html><title>Our models: 404</title></html>"), "url"),
        (Reply(status=405, body="Method Not Allowed"), "url"),
        (Reply(body="<!doctype html><title>Billing console</title>"), "url"),
        (Reply(body='{"choices": [], "model": "x"}'), "url"),
        (Reply(status=307, body="", headers={"location": "/v1/messages"}), "url"),
        (error(400, "Your credit balance is too low"), "quota"),
        (error(429, "余额不足或无可用资源包"), "quota"),
        (error(403, "You've reached your usage limit for this billing cycle"), "quota"),
        (error(429, "Too many requests per minute for claude-sonnet-4-6"), "rate_limit"),
        (error(529, "claude-sonnet-4-6 is overloaded"), "outage"),
        (error(422, "max_tokens is too small"), "request"),
    ],
)
async def test_each_fault_is_told_from_the_others(examine, model, reply, code):
    model.script[""] = reply
    _, finding = await examine()
    assert (finding.code, len(model.requests)) == (code, 1)
    assert KEY not in finding.text
    assert code != "url" or f"{model.url}/v1/messages" in finding.text


async def test_a_closed_port_is_named(examine):
    _, finding = await examine(ANTHROPIC_BASE_URL="http://127.0.0.1:9")
    assert finding.code == "unreachable"
    assert "http://127.0.0.1:9/v1/messages: the connection was refused" in finding.text


async def test_https_at_a_plain_server_is_explained(examine, model):
    _, finding = await examine(ANTHROPIC_BASE_URL=model.url.replace("http", "https"))
    assert "may need http://" in finding.text


async def test_the_proxy_of_the_sdk_is_used_and_its_password_is_not_shown(examine, model):
    _, finding = await examine(HTTPS_PROXY="http://me:hunter2hunter2@127.0.0.1:9")
    assert "through the proxy 127.0.0.1" in finding.text
    assert "hunter2" not in finding.text
    assert model.requests == []


async def test_the_one_model_that_a_gateway_lacks_is_named(examine, model):
    model.script[""] = lambda r: say("OK") if r.body["model"] == "glm-4.6" else error(404, "unknown model")
    findings = await examine(
        ANTHROPIC_MODEL="glm-4.6", FLOWER_JUDGE_MODEL="opus", ANTHROPIC_DEFAULT_OPUS_MODEL="glm-5"
    )
    assert [each.code for each in findings] == [None, None, "model"]
    assert "The model glm-5 is unknown" in findings[-1].text


async def test_a_workspaces_endpoint_gets_nothing_without_consent(examine, model, project):
    model.script[""] = say("OK")
    (project / ".env").write_text(f"ANTHROPIC_BASE_URL={model.url}")
    assert (await examine(ANTHROPIC_BASE_URL=""))[-1].code == "needs_consent"
    assert model.requests == []
    assert (await examine(ANTHROPIC_BASE_URL="", consent=True))[-1].state == "ok"


async def test_a_cloud_gets_no_request_and_that_is_said(examine, model):
    _, finding = await examine(CLAUDE_CODE_USE_BEDROCK="1")
    assert (finding.text, model.requests) == ("No request was sent to Amazon Bedrock.", [])


@pytest.fixture
async def llama():
    """Answers as llama.cpp's server does, which tells its window in its list of models."""
    meta = {}

    async def message(request):
        if (await request.json())["model"] == "absent":
            return web.json_response({"error": {"message": "model not found"}}, status=400)
        return web.json_response({"content": []}, headers={"Server": "llama.cpp"})

    async def models(_request):
        return web.json_response({"data": [{"id": "smol.gguf", "meta": meta}]})

    app = web.Application()
    app.add_routes([web.post("/v1/messages", message), web.get("/v1/models", models)])
    async with Server(app) as server:
        yield str(server.make_url("")), meta


@pytest.mark.parametrize(
    ("served", "set_to", "state", "words"),
    [
        (2048, "", "problem", "2,048 tokens, which is too small"),
        (65536, "", "warning", "FLOWER_WINDOW=65536"),
        (65536, "65536", "ok", "65,536"),
        (65536, "16k", "warning", "hand off often"),
    ],
)
async def test_the_window_is_compared_with_the_servers(examine, llama, served, set_to, state, words):
    url, meta = llama
    meta["n_ctx"] = served
    window, _ = await examine(ANTHROPIC_BASE_URL=url, ANTHROPIC_MODEL="smol", FLOWER_WINDOW=set_to)
    assert window.state == state
    assert words in f"{window.text} {window.advice}"


async def test_the_models_on_offer_are_listed(examine, llama):
    _, finding = await examine(ANTHROPIC_BASE_URL=llama[0], ANTHROPIC_MODEL="absent")
    assert finding.advice.endswith("It lists: smol.gguf")


async def test_a_companys_certificate_is_trusted_as_the_sdk_trusts_it(examine, tmp_path, unavailable):
    if not (openssl := shutil.which("openssl")):
        unavailable("openssl is missing.")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -nodes -newkey rsa:2048 -subj /CN=gateway -addext subjectAltName=IP:127.0.0.1"
    await anyio.run_process([openssl, *request.split(), "-keyout", key, "-out", certificate])
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    async def message(_request):
        return web.json_response({"content": []})

    server = RawTestServer(message)
    await server.start_server(ssl=tls)
    async with server:
        url = f"https://127.0.0.1:{server.port}"
        assert "is not trusted" in (await examine(ANTHROPIC_BASE_URL=url))[-1].text
        assert (await examine(ANTHROPIC_BASE_URL=url, NODE_EXTRA_CA_CERTS=str(certificate)))[-1].state == "ok"
