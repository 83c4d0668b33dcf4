"""A lineage: the sessions that serve one purpose, one after the other. Each handoff begins the next."""

import uuid
from dataclasses import dataclass

from flower_ls.domain import entries as e
from flower_ls.domain.sessions import SessionState
from flower_ls.domain.window import Window
from flower_ls.runtime.files.tree import Tree
from flower_ls.runtime.run import Run
from flower_ls.runtime.sessions.models import model_for, window_for
from flower_ls.runtime.spec import AgentSpec
from flower_ls.store.transcripts import Transcript


@dataclass(frozen=True, kw_only=True)
class Lineage:
    run: Run
    spec: AgentSpec
    key: str
    """Names the purpose, so that a resumed task finds the lineage again."""
    step: str
    job_id: str | None = None
    hears_news: bool = True
    copy: Tree | None = None
    """Where an isolated worker works."""

    @property
    def tree(self) -> Tree:
        return self.copy or self.run.task.tree

    async def snapshot(self) -> str:
        return await (self.copy.snapshots.take() if self.copy else self.run.task.snapshot())

    @property
    def state(self) -> SessionState:
        """Of its present session."""
        return self.run.state.sessions[self.key]

    @property
    def transcript(self) -> Transcript:
        return Transcript(self.run.task.site.database, self.run.task.id, self.state.started.session_id)

    @property
    def own_model(self) -> str | None:
        return self.spec.model or model_for(self.spec.name, self.run.state.options, self.run.settings)

    @property
    def model(self) -> str | None:
        own = self.own_model
        return (self.run.state.options.fallback_model if own in self.run.fallbacks else None) or own

    @property
    def window(self) -> Window:
        return window_for(self.model, self.run.state.options, self.run.settings)

    @property
    def hands_off(self) -> bool:
        return self.spec.hands_off and self.run.state.options.handoff

    @property
    def is_over_its_cap(self) -> bool:
        """A cap is on all that the role has spent in the task; the oracle's is on one question."""
        spent = (
            self.state.cost_usd if self.run.aside else self.run.state.cost_by("role").get(self.spec.name, 0)
        )
        return self.spec.max_budget_usd is not None and spent >= self.spec.max_budget_usd

    def new_session(self) -> e.SessionStarted:
        window = self.window
        return e.SessionStarted(
            key=self.key,
            session_id=str(uuid.uuid4()),
            role=self.spec.name,
            step=self.step,
            writes=self.spec.writes,
            job_id=self.job_id,
            window=window.size,
            window_source=window.source,
        )
