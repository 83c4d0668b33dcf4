"""Starts, stops, answers and talks to a task."""

from functools import partial

from flower_ls.domain.errors import InvalidInput
from flower_ls.domain.questions import ORACLE_MARKS
from flower_ls.protocol import messages as m
from flower_ls.runtime import questions
from flower_ls.server.handlers.call import Call, handles
from flower_ls.server.jsonrpc import CANCELLED, RpcError


@handles("flower/start")
async def start(call: Call, params: m.StartParams) -> m.TaskRef:
    if _for_the_oracle(params.prompt) and (task := await call.supervisor.current(or_copy=True)):
        return await resume(call, m.ResumeParams(task_id=task.id, message=params.prompt))
    return call.follow(await call.supervisor.start(params.prompt, call.order(params.options)))


@handles("flower/resume")
async def resume(call: Call, params: m.ResumeParams) -> m.TaskRef:
    if question := _for_the_oracle(params.message):
        task_id = (await call.task(params)).id
        answered = await oracle(call, m.OracleParams(task_id=task_id, question=question))
        return m.TaskRef(task_id=task_id, answer=answered.answer, cost_usd=answered.cost_usd)
    call.learn_secrets()
    return call.follow(
        await call.supervisor.resume(params.task_id, params.message, call.order(params.options))
    )


@handles("flower/new")
async def new(call: Call, params: m.StartParams) -> m.TaskRef:
    return call.follow(await call.supervisor.new(params.prompt, call.order(params.options)))


@handles("flower/stop")
async def stop(call: Call, params: m.TaskParams) -> m.Empty:
    await call.supervisor.stop(params.task_id)
    return m.Empty()


@handles("flower/answer")
async def answer(call: Call, params: m.AnswerParams) -> m.Empty | m.OracleResult:
    if question := _for_the_oracle(params.text):
        return await oracle(call, m.OracleParams(task_id=params.task_id, question=question))
    call.learn_secrets()
    task, text, option = await call.task(params), params.text, params.option
    questions.answer(
        task,
        params.question_id,
        text=text,
        option=option,
        skip=params.skip,
        budget_usd=params.budget_usd,
        given=params.options,
    )
    return m.Empty()


@handles("flower/send")
async def send(call: Call, params: m.SendParams) -> m.MessageRef | m.OracleResult:
    if question := _for_the_oracle(params.text):
        return await oracle(call, m.OracleParams(task_id=params.task_id, question=question))
    call.learn_secrets()
    return m.MessageRef(
        message_id=call.supervisor.send(await call.task(params), params.text, interrupt=params.interrupt)
    )


@handles("flower/oracle")
async def oracle(call: Call, params: m.OracleParams) -> m.OracleResult:
    task = await call.task(params)
    with call.cancellable:
        answered = await call.supervisor.ask_oracle(
            task, params.question, call.settings, partial(call.subscriptions.stream, task.id)
        )
        return m.OracleResult(answer=answered.answer, cost_usd=answered.cost_usd)
    raise RpcError(CANCELLED, "The question to the oracle was cancelled.")


def _for_the_oracle(text: str | None) -> str | None:
    if text is None or not text.lstrip().startswith(ORACLE_MARKS):
        return None
    if question := text.lstrip()[1:].strip():
        return question
    raise InvalidInput("`text` that starts with ? goes to the oracle, and needs a question after it.")
