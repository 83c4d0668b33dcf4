"""The clarify step's gate: turns what the clarifier submitted into brief.md."""

from flower_ls.domain import brief
from flower_ls.domain.entries import BriefRevised
from flower_ls.runtime.workflow import Context, StepResult


def write_brief(result: StepResult, ctx: Context) -> bool:
    state = ctx.run.state
    if state.brief is None:
        markdown = brief.render(result.submission, ctx.prompt)
        for question in state.questions.values():
            if question.role and question.reply is None:
                markdown = brief.with_unanswered(markdown, question.text)
        for message in state.messages:
            markdown = brief.with_message(markdown, message.text)
        ctx.run.task.record(BriefRevised(markdown=markdown, author="agent"))
    return True
