"""Describes, prepares and examines the server."""

import os

from anyio import to_thread

from flower_ls.config.names import WINDOW
from flower_ls.doctor.findings import ok
from flower_ls.domain.options import Options
from flower_ls.prompts import templates
from flower_ls.protocol import messages as m
from flower_ls.runtime.sessions.lineage import window_for
from flower_ls.runtime.sessions.turns import load_sdk
from flower_ls.service.call import Call, operation
from flower_ls.version import __version__


@operation("flower/describe")
async def describe(call: Call, _params: m.Empty) -> m.DescribeResult:
    settings = call.settings()
    shown = {
        name: m.SettingView(value=each.value, source=each.source)
        for name, each in settings.describe().items()
    }
    window = window_for(settings.model, Options(), settings)
    shown.setdefault(WINDOW, m.SettingView(value=str(window.size), source=window.source))
    return m.DescribeResult(version=__version__, pid=os.getpid(), settings=shown, payer=settings.payer)


@operation("flower/prepare")
async def prepare(call: Call, _params: m.Empty) -> m.Empty:
    with call.cancellable("Loading the SDK"):
        await load_sdk()
        await to_thread.run_sync(templates)
    return m.Empty()


@operation("flower/doctor")
async def doctor(call: Call, params: m.DoctorParams) -> m.DoctorResult:
    from flower_ls.doctor.examination import examine  # lazy: only this needs an HTTP client

    host = ok("daemon", f"Process {os.getpid()} hosts this workspace's tasks, with version {__version__}")
    with call.cancellable("Checking the installation"):
        return await examine(call.supervisor.workspace, call.environ, call.editor_settings, params, host)
