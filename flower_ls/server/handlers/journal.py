"""Follows and pages through a task's journal."""

import msgspec

from flower_ls.protocol import messages as m
from flower_ls.protocol.notices import notice
from flower_ls.server.handlers.call import Call, handles

MAX_PAGE = 5000


@handles("flower/subscribe")
async def subscribe(call: Call, params: m.SubscribeParams) -> m.Newest:
    task = await call.task(params)
    call.after_reply = lambda: call.subscriptions.subscribe(task, params.after_seq)
    return m.Newest(seq=task.seq)


@handles("flower/history")
async def history(call: Call, params: m.HistoryParams) -> m.HistoryResult:
    task = await call.task(params)
    last = task.seq if params.before_seq is None else max(0, min(task.seq, params.before_seq - 1))
    size = min(params.limit, MAX_PAGE, last)
    notices = (notice(task.id, stamped) for stamped in task.site.journal.after(task.id, last - size, size))
    return m.HistoryResult(
        entries=tuple(
            m.PastEntry(method=method, params=msgspec.to_builtins(each)) for method, each in notices
        )
    )
