"""Describes and examines the server and its settings."""

import os

from flower_ls.config.names import WINDOW
from flower_ls.doctor.findings import ok
from flower_ls.domain.options import Options
from flower_ls.protocol import messages as m
from flower_ls.runtime.sessions.models import window_for
from flower_ls.server.handlers.call import Call, handles
from flower_ls.server.jsonrpc import CANCELLED, RpcError
from flower_ls.version import __version__


@handles("flower/describe")
async def describe(call: Call, _params: m.Empty) -> m.DescribeResult:
    settings = call.settings()
    shown = {
        name: m.SettingView(value=each.value, source=each.source)
        for name, each in settings.describe().items()
    }
    window = window_for(settings.model, Options(), settings)
    shown.setdefault(WINDOW, m.SettingView(value=str(window.size), source=window.source))
    return m.DescribeResult(version=__version__, pid=os.getpid(), settings=shown, payer=settings.payer)


@handles("flower/doctor")
async def doctor(call: Call, params: m.DoctorParams) -> m.DoctorResult:
    from flower_ls.doctor.examination import examine  # which brings an HTTP client that nothing else needs

    host = ok("daemon", f"Process {os.getpid()} hosts this workspace's tasks, with version {__version__}")
    with call.cancellable:
        return await examine(call.supervisor.workspace, call.environ, call.editor_settings, params, host)
    raise RpcError(CANCELLED, "The examination was cancelled.")
