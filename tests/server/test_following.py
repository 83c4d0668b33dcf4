"""Following a journal: each entry once and in order, at the client's own pace."""

import asyncio

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flower_ls.domain.entries import Said, StatusChanged, TaskCreated
from flower_ls.domain.secrets import Secrets
from flower_ls.runtime.task.diagnostics import Diagnostics
from flower_ls.runtime.task.store import Store
from flower_ls.runtime.task.task import Clock, Delta, Task
from flower_ls.runtime.task.unsaved import Unsaved
from flower_ls.server.outbox import ROOM
from flower_ls.testing import say, together
from tests.hosting import LocalHost
from tests.lines import BRIEF, without_work


async def stopped_task(host):
    """A task whose journal the test can add to."""
    store = await Store.open(host.workspace, host.environ, Secrets(), Unsaved(), Diagnostics(), create=True)
    created = TaskCreated(prompt="Greet", workflow="default", options={})
    Task("t", store, Clock(), [], {}).record(created, StatusChanged(status="stopped", reason="clarify_only"))
    store.close()
    return await host.runtime.task()


def said(size):
    return Said(key="k", role="worker", text="x" * size)


@pytest.mark.scenario
async def test_a_client_that_stops_reading_stalls_nobody_and_misses_nothing(connect, model):
    model.script = without_work(clarifier=together(*[say("word " * 20_000)] * 20, BRIEF))
    deaf, other = await connect(daemon=True), await connect(daemon=True)
    await deaf.flower("start", prompt="Greet", options={"approve": False})
    deaf.reading.clear()
    await other.flower("subscribe", afterSeq=0)
    assert await other.outcome() == ("done", "achieved")
    assert len(deaf.entries) < 10
    deaf.reading.set()
    assert await deaf.outcome() == ("done", "achieved")
    assert deaf.entries == other.entries


async def test_what_waits_for_a_slow_client_is_bounded(host, client):
    task = await stopped_task(host)
    await client.flower("subscribe", afterSeq=0)
    client.reading.clear()
    (connection,) = host.connections
    for _ in range(300):
        task.record(said(10_000))
        task.show(Delta("worker", None, "y" * 10_000))
        await asyncio.sleep(0)
    assert ROOM <= connection.outbox.size < 4 * ROOM


async def test_history_is_paged_from_the_end(host, client):
    (await stopped_task(host)).record(*[said(1)] * 8)

    async def page(**params):
        return [entry["params"]["seq"] for entry in (await client.flower("history", **params))["entries"]]

    assert await page(limit=3) == [8, 9, 10]
    assert await page(limit=3, beforeSeq=8) == [5, 6, 7]
    assert await page(limit=3, beforeSeq=2) == [1]
    assert await page(limit=3, beforeSeq=0) == []
    assert await page(limit=10**9, beforeSeq=99) == list(range(1, 11))


@settings(max_examples=15, suppress_health_check=list(HealthCheck))
@given(
    batches=st.lists(
        st.lists(st.sampled_from([1, 500, 120_000]), min_size=1, max_size=5), min_size=1, max_size=8
    ),
    data=st.data(),
)
async def test_replay_equals_live_delivery(tmp_path_factory, bare_environ, batches, data):
    async with LocalHost(tmp_path_factory.mktemp("workspace"), bare_environ, Clock()) as host:
        task, live, late = await stopped_task(host), await host.connect(), await host.connect()
        await live.flower("subscribe", afterSeq=0)
        joins_at = data.draw(st.integers(0, len(batches) - 1))
        for index, sizes in enumerate(batches):
            if index == joins_at:
                after = data.draw(st.integers(0, task.seq))
                late.ask("flower/subscribe", {"afterSeq": after})
            task.record(*map(said, sizes))
            for _ in range(data.draw(st.integers(0, 6))):
                await asyncio.sleep(0)
        for client in (live, late):
            await client.take(lambda message: message.get("params", {}).get("seq") == task.seq)
        assert live.entries == await live.journal()
        assert late.entries == live.entries[after:]
