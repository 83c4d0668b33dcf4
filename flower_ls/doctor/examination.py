"""Runs all of the doctor's checks. Each problem becomes a finding, and the remaining checks still run."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from flower_ls.config import names
from flower_ls.config.masking import secrets_among
from flower_ls.config.places import user_home
from flower_ls.config.project_tools import read_project_tools
from flower_ls.config.settings import Settings, resolve
from flower_ls.doctor.findings import ok, problem, report, warning, without
from flower_ls.doctor.installation import examine_installation, examine_plugins
from flower_ls.doctor.service import examine_service
from flower_ls.domain.errors import Refusal
from flower_ls.protocol.messages import DoctorParams, DoctorResult, Finding
from flower_ls.runtime.sessions.turns import PLUGIN


async def examine(
    workspace: Path,
    environ: Mapping[str, str],
    editor: Mapping[str, object],
    params: DoctorParams,
    daemon: Finding,
) -> DoctorResult:
    """`daemon` is the caller's own finding, since a server and a client check the daemon differently."""
    editor = {**editor, **params.settings}
    findings = [*await examine_installation(environ), daemon]
    try:
        settings = resolve(workspace, environ, editor)
    except Refusal as refusal:
        secrets = secrets_among((name, str(text)) for name, text in (*environ.items(), *editor.items()))
        findings += [*examine_plugins(PLUGIN, ()), problem("settings", str(refusal), code=refusal.code)]
    else:
        secrets = settings.secrets
        findings += [*examine_plugins(PLUGIN, settings.plugins), *_project(workspace), *_settings(settings)]
        if settings.payer:
            findings += await examine_service(settings, request=params.request, consent=params.consent)
    findings = [without(secrets, finding) for finding in findings]
    return DoctorResult(findings=tuple(findings), report=report(findings, user_home(environ)))


def _project(workspace: Path) -> Iterator[Finding]:
    yield ok("workspace", str(workspace))
    yield from (warning("workspace", text) for text in read_project_tools(workspace).problems)


def _settings(settings: Settings) -> Iterator[Finding]:
    # A user's command often contains a secret that cannot be recognised, such as a webhook URL.
    rows = [
        f"{name} = {'(a command)' if name in (names.NOTIFY, names.SETUP) else value}  ({source})"
        for name, (value, source) in settings.describe().items()
        if source != "default"
    ]
    yield ok("settings", "\n".join(rows) or "Only the defaults")
    yield from (warning("settings", text) for text in settings.warnings)
    if settings.payer:
        yield ok("credential", settings.payer)
    else:
        yield problem("credential", *settings.without_credential, code="no_credentials")
