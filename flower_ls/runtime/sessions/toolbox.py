"""Builds a session's tools and validates their input, so that the model can retry in the same turn."""

import shlex
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Any

from flower_ls.domain import entries as e
from flower_ls.domain import goal_text
from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.goal import Check, Command
from flower_ls.domain.handoff import Handoff
from flower_ls.domain.shell import hidden_status
from flower_ls.domain.tools import FILE_WRITERS, SUBMIT_HANDOFF, UPDATE_PLAN, Tool
from flower_ls.prompts import message
from flower_ls.runtime.changes import undo
from flower_ls.runtime.sessions import tool_inputs as t
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.tool_inputs import require_alone, require_text
from flower_ls.runtime.task.head import require_same_head
from flower_ls.workspace.throwaway import throwaway_copy, write_runner

UNANSWERED_ASKS = 5
"""How many questions in an unattended task become assumptions before further ones are rejected."""

Earlier = Sequence[e.Intent]


class Toolbox(AsyncExitStack):
    """What the tools create is removed on exit."""

    def __init__(self, lineage: Lineage) -> None:
        super().__init__()
        self._lineage, self._run, self._spec = lineage, lineage.run, lineage.spec

    @property
    def tools(self) -> list[Tool[Any]]:
        """Their names, descriptions and schemas never change during a session."""
        spec = self._spec
        kinds = "; ".join(f"{name}: {worker.description}" for name, worker in spec.workers.items())
        delegate = (
            "Give one job to a worker. Calls in one message run in parallel. Your turn ends, and the next "
            f"message has their reports. Kinds of worker: {kinds}"
        )
        ask = "Ask the user one question. Your turn ends, and the next message has the answer."
        run_checks = "Get the checks' results and the findings, after this message's jobs. Your turn ends."
        appeal = "Propose another command for a check whose command is faulty. Your turn ends."
        restore = "Revert your changes to these files. The user's edits stay."
        original = "Get a copy of the project as it was before the task, to read or to run."
        trying = (
            "Run a bash command in a throwaway copy of the project, with no network, for up to two minutes. "
            "Your turn ends, and the next message has its output."
        )
        is_worker = "Bash" in spec.allowed_tools and not set(FILE_WRITERS).isdisjoint(spec.allowed_tools)
        offered: list[tuple[object, Tool[Any]]] = [
            (spec.workers, Tool("delegate", delegate, t.Delegate, self._check_delegate)),
            (is_worker, Tool("restore_files", restore, t.RestoreFiles, effect=self._restore)),
            (is_worker, Tool("original_files", original, t.OriginalFiles, effect=self._original)),
            (self._lineage.state.started.can_try, Tool("try_command", trying, t.TryCommand, self._check_try)),
            (spec.can_ask, Tool("ask", ask, t.Ask, self._check_ask)),
            (
                spec.plans,
                Tool(UPDATE_PLAN, "Replace your list of milestones.", t.UpdatePlan, effect=self._plan),
            ),
            (spec.plans, Tool("run_checks", run_checks, t.RunChecks, self._check_run_checks)),
            (spec.plans, Tool("appeal_check", appeal, t.AppealCheck, self._check_appeal)),
            (
                spec.hands_off,
                Tool(SUBMIT_HANDOFF, "Only when a message asks for it.", Handoff, self._check_handoff),
            ),
        ]
        submits = [replace(spec.submits, check=self._check_submission)] if spec.submits else []
        return [*(tool for wanted, tool in offered if wanted), *submits]

    def _check_ask(self, ask: t.Ask, earlier: Earlier) -> None:
        require_text(question=ask.question)
        if any(intent.tool == "ask" or intent.tool.startswith("submit_") for intent in earlier):
            raise InvalidInput("One question at a time: ask this when you have the answer to the first.")
        options, asked = self._run.state.options, [q for q in self._run.state.questions.values() if q.role]
        too_many = options.max_asks is not None and 0 <= options.max_asks <= len(asked)
        if too_many or (options.unattended and sum(q.state == "timeout" for q in asked) >= UNANSWERED_ASKS):
            raise InvalidInput("You cannot ask more questions. Decide yourself, and state the assumption.")

    def _check_try(self, call: t.TryCommand, earlier: Earlier) -> None:
        require_text(command=call.command)
        if any(intent.tool.startswith("submit_") for intent in earlier):
            raise InvalidInput("Try commands before you submit.")
        self._require_runnable("The command", call.command)

    def _check_delegate(self, call: t.Delegate, earlier: Earlier) -> None:
        require_text(job=call.job)
        if call.worker and call.worker not in self._spec.workers:
            raise InvalidInput(f"There is no such worker. The kinds are: {', '.join(self._spec.workers)}.")
        if call.continues:
            jobs = {id_: job.started for id_, job in self._run.state.jobs.items() if job.ended}
            if call.continues not in jobs or jobs[call.continues].worker_kind not in self._spec.workers:
                raise InvalidInput(
                    f"`continue` takes the id of a job that has ended: {', '.join(jobs) or 'none has'}."
                )
            continued = (jobs.get(str(intent.input.get("continue"))) for intent in earlier)
            if any(job and job.key == jobs[call.continues].key for job in continued):
                raise InvalidInput("That worker already has a job from this message.")

    async def _plan(self, call: t.UpdatePlan) -> None:
        task = self._run.task
        if call.milestones != task.state.plan:
            task.record(e.PlanChanged(milestones=call.milestones, tree=await task.snapshot()))

    async def _restore(self, call: t.RestoreFiles) -> str:
        job = self._run.state.jobs.get(self._lineage.job_id or "")
        since = job.seq if job and not call.earlier_jobs else 0
        await require_same_head(self._run)
        done = await undo.restore(self._run.task, job.copy if job else None, call.paths, since)
        names = {self._lineage.tree.relative(path) for path in call.paths}
        unchanged = sorted(names - {*done.files, *done.conflicts})
        return message("restored", done=done, unchanged=unchanged, has_earlier=bool(since))

    async def _original(self, _call: t.OriginalFiles) -> str:
        task, own = self._run.task, self._lineage.shell
        if sandbox := own.sandbox:  # the agent runs the commands in there, where nothing can be mounted
            own = replace(own, scratch=sandbox.private, sandbox=None)
        tree = (await undo.work(task, await task.snapshot())).before
        await self._lineage.snapshot()
        shell = await self.enter_async_context(
            throwaway_copy(own, self._lineage.tree.snapshots, tree, (), may_mount=not sandbox)
        )
        return message("original", folder=shell.workspace, runner=shlex.quote(str(write_runner(shell, own))))

    def _check_run_checks(self, call: t.RunChecks, _earlier: Earlier) -> None:
        self._require_checks(call.ids)

    def _check_appeal(self, call: t.AppealCheck, _earlier: Earlier) -> None:
        if not self._require_checks([call.id])[call.id].run:
            raise InvalidInput(f"{call.id} has no command to appeal.")
        if self._run.state.options.goal_markdown is not None:
            raise InvalidInput("The user has pinned this goal, so it cannot be appealed.")
        require_text(reason=call.reason)
        self._require_sound(call.id, Command(run=call.run, expect=call.expect))

    def _check_handoff(self, handoff: Handoff, earlier: Earlier) -> None:
        if self._lineage.state.handoff is None:
            raise InvalidInput("No handoff was requested. Continue the work.")
        require_alone(earlier)
        require_text(doing=handoff.doing, next=handoff.next)

    def _check_submission(self, submission: object, earlier: Earlier) -> None:
        assert self._spec.submits is not None
        self._spec.submits.check(submission, earlier)
        if isinstance(submission, t.ProposedGoal):
            # Commands already in the goal may be the user's, so they are not validated.
            theirs = {check.run for check in self._run.state.goal.checks} if self._run.state.goal else set()
            for check in submission.checks:
                if check.run and check.run.strip() and check.run not in theirs:
                    self._require_sound(f"“{check.text}”", Command(run=check.run, expect=check.expect))
                for field, command in (("serve", check.serve), ("ready", check.ready)):
                    self._require_runnable(f"`{field}` of “{check.text}”", command)
            self._require_runnable("`suite`", submission.suite)
        elif isinstance(submission, t.Rulings):
            for ruling in submission.checks:
                if ruling.appeal:
                    self._require_sound(ruling.id, ruling.appeal)
            for finding in submission.findings:
                self._require_runnable(f"`run` of “{finding.text}”", finding.run)

    def _require_runnable(self, name: str, command: str | None) -> None:
        if command and "\0" in command:
            raise InvalidInput(f"{name} contains a zero byte.")
        if command and (error := self._run.shell.syntax_error(command)):
            raise InvalidInput(f"{name} does not parse: {error}")
        if command and (objection := self._run.shell.objection(command)):
            raise InvalidInput(f"{name} would be refused. {objection}")

    def _require_checks(self, ids: Sequence[str]) -> dict[str, Check]:
        state = self._run.state
        if state.approved_goal is None or not state.options.goal:
            raise InvalidInput("This task has no approved goal, so it has no checks.")
        checks = {check.id: check for check in state.approved_goal.checks}
        if not set(ids) <= checks.keys():
            raise InvalidInput(
                "The checks are: " + "; ".join(f"{id_} {check.text}" for id_, check in checks.items())
            )
        return checks

    def _require_sound(self, name: str, command: Command) -> None:
        require_text(run=command.run)
        goal_text.render("", [Check(id="", line=0, text="It", run=command.run, expect=command.expect)])
        self._require_runnable(f"The command of {name}", command.run)
        if how := hidden_status(command.run, reads_output=bool(command.expect)):
            raise InvalidInput(f"The command of {name} hides its exit status: {how}.")
