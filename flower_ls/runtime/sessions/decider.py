"""The decisions that a turn asks for: whether a call may run, and whether the turn goes on after a round."""

from flower_ls.agent.listener import Ended, GoOn, Paused
from flower_ls.domain import entries as e
from flower_ls.domain import shell
from flower_ls.domain.record import Json
from flower_ls.domain.text import head_and_tail, one_line
from flower_ls.domain.tools import FILE_WRITERS, OUR_PREFIX, SUBMIT_HANDOFF
from flower_ls.runtime import budget
from flower_ls.runtime.endings import StepAbort
from flower_ls.runtime.files.writing import keep_both_versions
from flower_ls.runtime.guarding import objection_to_command, objection_to_write
from flower_ls.runtime.sessions import handoffs, permissions
from flower_ls.runtime.sessions.lineage import Lineage
from flower_ls.runtime.sessions.news import News, deliveries
from flower_ls.runtime.sessions.recorder import Recorder
from flower_ls.runtime.sessions.repeats import Loop, Repeats
from flower_ls.runtime.wording import message
from flower_ls.workspace.rules import Rules

_WRITING_ROUNDS = 2
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf")


class Decider(Recorder):
    def __init__(self, lineage: Lineage, level: int, repeats: Repeats) -> None:
        super().__init__(lineage, level, repeats)
        self.stretch = lineage.run.writing() if lineage.spec.writes else None
        self._rules = Rules(lineage.tree.folder)
        self._rounds = 0
        self._edited = False
        self._file_news_heard = len(lineage.run.state.file_news)

    async def refusal(self, call_id: str, tool: str, arguments: Json) -> str | None:
        lineage, run = self.lineage, self.lineage.run
        if lineage.state.handoff and tool != OUR_PREFIX + SUBMIT_HANDOFF:
            return "Your context is full. Only the handoff can be written now."
        folder, objection = lineage.tree.folder, None
        if tool in FILE_WRITERS:
            self._edited = True
            objection = objection_to_write(self.path_in(arguments), folder, run.task.site.workbench)
        elif tool == "Read" and str(arguments.get("file_path")).lower().endswith(_IMAGES):
            objection = message("no_images") if self.model in run.text_only_models else None
        elif tool == "Bash":
            command = str(arguments.get("command", ""))
            objection = objection_to_command(
                command,
                folders=(folder, run.task.site.workspace),
                settings=run.settings,
                options=run.state.options,
            )
        return objection or await permissions.denial(lineage, self.stretch, call_id, tool, arguments)

    def note_for(self, tool: str, arguments: Json) -> str:
        """The rules for a folder or a kind of file, when the session first works on it."""
        lineage, task = self.lineage, self.lineage.run.task
        named = [arguments.get(field) for field in ("file_path", "notebook_path", "path")]
        named += shell.words(str(arguments.get("command", ""))) if tool == "Bash" else []
        found = self._rules.specific(each for each in named if isinstance(each, str))
        if not (names := tuple(name for name in found if name not in lineage.state.rules)):
            return ""
        rules, problems = self._rules.read(names)
        for problem in problems:
            task.warn("rules", problem)
        task.record(e.RulesGiven(key=lineage.key, role=lineage.spec.name, names=names))
        self.gauge.add_result(note := message("nested_rules", rules=rules))
        return note

    def pause(self) -> Paused | None:
        lineage, level = self.lineage, self.gauge.level
        out_of_money = lineage.is_over_its_cap or (
            not lineage.run.aside and budget.is_spent(lineage.run.state)
        )
        return (
            Paused(level)
            if out_of_money or (not lineage.state.handoff and handoffs.is_full(lineage, level))
            else None
        )

    async def between_rounds(self, *, must_end: bool) -> GoOn | Paused | Ended:
        await self._mind_the_files()
        lineage, run, level = self.lineage, self.lineage.run, self.gauge.level
        self.gauge.next_round()
        self._rounds += 1
        if self.repeats.loop and not lineage.state.handoff:
            return self._end_loop(self.repeats.loop)
        if paused := self.pause():
            return paused
        if lineage.state.handoff:
            return GoOn() if self._rounds < _WRITING_ROUNDS and not must_end else Ended("", ())
        handoffs.note_level(lineage, level)
        if must_end:
            return Paused(level)
        news = self._news() if lineage.hears_news else News()
        run.task.record(*deliveries(lineage.key, lineage.spec, news))
        return GoOn("\n\n".join(filter(None, [news.text, self.repeats.take_warning()])))

    def _news(self) -> News:
        state = self.lineage.run.state
        heard, self._file_news_heard = self._file_news_heard, len(state.file_news)
        return News(
            messages=state.messages[self.lineage.state.messages_heard :], files=state.file_news[heard:]
        )

    async def _mind_the_files(self) -> None:
        """A snapshot after each edit keeps the task's share of a file apart from a user's later save."""
        task, edited, self._edited = self.lineage.run.task, self._edited, False
        if self.lineage.spec.writes and not self.lineage.copy:
            await keep_both_versions(task)
            if edited:
                await task.snapshot()

    def _end_loop(self, loop: Loop) -> Ended:
        lineage, spec = self.lineage, self.lineage.spec
        report = message(
            "repeating",
            times=loop.times,
            failed=loop.failed,
            call=one_line(loop.call, 500),
            result=head_and_tail(loop.result, 1500),
        )
        if not (lineage.job_id or spec.submits or spec.plans):  # nobody would look at its report
            raise StepAbort(report, reason="no_progress")
        lineage.run.task.record(
            e.Warned(code="repeating", text=f"The {spec.name} was stopped: it kept repeating one call.")
        )
        return Ended(report, ())
