"""Hands a task's work over: its report, a commit and a pull request."""

from contextlib import suppress
from functools import partial

from flower_ls.domain.errors import Refusal
from flower_ls.protocol import messages as m
from flower_ls.runtime.delivery import commit as commits
from flower_ls.runtime.delivery import pull_request as pull_requests
from flower_ls.runtime.delivery import report as reports
from flower_ls.runtime.delivery.summary import write_summary
from flower_ls.service.call import Call, operation


@operation("flower/report")
async def report(call: Call, params: m.ReportParams) -> m.ReportResult:
    task, settings, html, path = await call.task(params), None, None, None
    with suppress(Refusal):  # a bad setting must not hide the report
        settings = call.settings()
    built = await reports.build(task, reports.mask_for(task, settings))
    if params.html:
        from flower_ls.runtime.delivery.report_page import page  # its libraries would slow every start

        html = await page(task, built)
    if params.save:
        path = task.notes.folder(task.state) / ("report.html" if html else "summary.md")
        try:
            task.notes.write(task.state, path.name, html or built.markdown)
        except OSError as error:
            raise Refusal("storage", f"The report could not be written to {path}: {error}") from error
    return m.ReportResult(markdown=built.markdown, top=built.top, html=html, path=str(path) if path else None)


@operation("flower/commit")
async def commit(call: Call, params: m.CommitParams) -> m.CommitResult:
    call.require_user()
    task, settings, made = await call.task(params), call.settings(), None
    with call.cancellable("The commit"):
        async with task.store.committing:
            plan = await commits.prepare(task, settings, params.branch, params.message, params.include)
            show = partial(call.subscriptions.stream, task.id)
            warnings = [
                *plan.warnings,
                *(await commits.failures_alone(task, settings, plan, show) if params.check else ()),
            ]
            if not params.dry_run:
                seq, made = task.seq, await commits.make(task, plan)
                warnings += task.warnings_after(seq)
                await write_summary(task, settings, task.state.status)
    return m.CommitResult(
        branch=plan.branch,
        commit=made.commit if made else None,
        message=plan.message,
        files=tuple(m.ChangedFile(path=path, change=change) for path, change in plan.files),
        warnings=tuple(warnings),
        is_new_branch=plan.is_new_branch,
    )


@operation("flower/pullRequest")
async def pull_request(call: Call, params: m.PullRequestParams) -> m.PullRequestResult:
    call.require_user()
    task, settings = await call.task(params), call.settings()
    with call.cancellable("The pull request"):
        proposal = await pull_requests.prepare(task, settings, params.remote, params.base)
        message, url = f"Nothing was pushed. {proposal.branch} would go to {proposal.remote}.", None
        if not params.dry_run:
            message, url = await pull_requests.publish(task, proposal)
            await write_summary(task, settings, task.state.status)
    return m.PullRequestResult(
        branch=proposal.branch,
        remote=proposal.remote,
        commits=proposal.commits,
        title=proposal.title,
        body=proposal.body,
        message=message,
        url=url,
    )
