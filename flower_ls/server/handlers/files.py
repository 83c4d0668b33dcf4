"""Shows what a task has changed, takes it back, or applies it."""

from flower_ls.protocol import messages as m
from flower_ls.server.handlers.call import Call, handles


@handles("flower/changes")
async def changes(call: Call, params: m.ChangesParams) -> m.ChangesResult:
    task = await call.task(params)
    snapshots, after = task.site.snapshots, await task.snapshot()
    before = task.state.first_tree or after
    files = tuple(
        m.ChangedFile(path=path, change=change) for path, change in await snapshots.changes(before, after)
    )
    return m.ChangesResult(
        files=files,
        before=before,
        after=after,
        not_covered=snapshots.not_covered,
        patch=await snapshots.patch(before, after) if params.patch else None,
    )
