"""The clarify step's gate: turns what the clarifier submitted into brief.md."""

from flower_ls.domain import brief
from flower_ls.domain.entries import BriefRevised
from flower_ls.domain.state import TaskState
from flower_ls.runtime.workflow import Context, StepResult


def write_brief(result: StepResult, ctx: Context) -> bool:
    if ctx.run.state.brief is None:
        ctx.run.task.record(
            BriefRevised(markdown=first_brief(ctx.run.state, result.submission), author="agent")
        )
    return True


def first_brief(state: TaskState, parts: brief.Brief) -> str:
    """With the messages and the unanswered questions from before there was a brief to add them to."""
    markdown = brief.render(parts, state.prompt)
    for question in state.questions.values():
        if question.role and question.reply is None:
            markdown = brief.with_unanswered(markdown, question.text)
    for message in state.messages:
        markdown = brief.with_message(markdown, message.text)
    return markdown
