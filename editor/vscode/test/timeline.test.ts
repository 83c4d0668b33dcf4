/** Tests the fold from journal entries to timeline items. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { lastLine } from "../src/model/format";
import { MAX_ACTIONS } from "../src/model/items";
import { afterEntry, type Entry, withDelta } from "../src/model/notices";
import { MAX_ITEMS, replay } from "../src/model/timeline";
import type { EventNotice, HandoffNotice, QuestionNotice, VerdictNotice } from "../src/protocol";

type Fields = Omit<EventNotice, "taskId" | "seq" | "at">;

function event(fields: Fields, seq = 1): Entry {
  return { method: "flower/event", params: { taskId: "t", seq, at: "", ...fields } };
}

function fold(...events: Fields[]) {
  return replay(events.map((fields, index) => event(fields, index + 1)));
}

test("bookkeeping is not shown", () => {
  const { items } = fold(
    { kind: "session" },
    { kind: "turn" },
    { kind: "notes" },
    { kind: "snapshot" },
    { kind: "rules" },
    { kind: "goal", state: "kept" },
    { kind: "tool_call", tool: "submit_goal" },
  );
  assert.deepEqual(items, []);
});

test("the repair of the commands is a note, not a step", () => {
  const { items } = fold(
    { kind: "step", step: "goal", state: "started", round: 1 },
    { kind: "check", state: "started", checkIds: ["c1"] },
    { kind: "evidence", round: 0, checkIds: ["c1"] },
    { kind: "step", step: "goal", state: "rejected" },
    { kind: "step", step: "goal", state: "started", round: 2, code: "repair" },
    { kind: "step", step: "work", state: "started", round: 1, isWork: true },
  );
  assert.deepEqual(
    items.map(({ type }) => type),
    ["step", "runs", "note", "step"],
  );
});

test("a check's output is kept short, and only while it runs", () => {
  const streams = withDelta(
    {},
    { taskId: "t", role: "check", checkId: "c1", text: `${"x".repeat(9000)}\n1%\r\x1b[1m2%\n` },
  );
  const output = streams.check?.text ?? "";
  assert(output.length < 9000);
  assert.equal(lastLine(output), "2%");
  assert.deepEqual(afterEntry(streams, event({ kind: "check", state: "passed" })), {});
});

test("a try of the checks and the next run of them are two passes", () => {
  const started: Fields = { kind: "check", state: "started", checkIds: ["c1"] };
  const result = { id: "c1", run: "true", output: "", durationS: 0 };
  const { items } = fold(started, { ...started, state: "passed", result }, started);
  assert.deepEqual(
    items.map((item) => item.type === "runs" && item.over),
    [true, false],
  );
});

test("jobs that run side by side keep their own calls, and a report is shown once", () => {
  const [first, second] = fold(
    { kind: "job", state: "started", jobId: "j1", text: "One" },
    { kind: "job", state: "started", jobId: "j2", text: "Two" },
    { kind: "tool_call", jobId: "j1", callId: "a", tool: "Bash" },
    { kind: "text", jobId: "j2", text: "Done." },
    { kind: "tool_result", jobId: "j1", callId: "a", text: "no", isError: true },
    { kind: "job", state: "done", jobId: "j2", text: "Done." },
  ).items;
  assert(first?.type === "job" && second?.type === "job");
  assert.deepEqual(
    first.actions.map((action) => action.type === "call" && action.result),
    [{ text: "no", isError: true }],
  );
  assert.deepEqual([second.state, second.report, second.actions], ["done", "Done.", []]);
});

test("the timeline and each job stay bounded", () => {
  const texts = Array<Fields>(MAX_ITEMS + 1).fill({ kind: "text", text: "More" });
  const calls = Array<Fields>(MAX_ACTIONS + 7).fill({ kind: "tool_call", jobId: "j1", tool: "Read" });
  const { items, from } = fold(...texts, ...calls);
  const job = items.at(-1);
  assert(job?.type === "job" && from === items[0]?.key);
  assert.deepEqual([items.length, job.actions.length, job.omitted], [MAX_ITEMS, MAX_ACTIONS, 7]);
});

test("a handoff takes the place of its writing, and a job's handoffs share one item", () => {
  const sizes = { context: 7, window: 9, windowSource: "", threshold: 6 };
  const cycle = (role: string, jobId?: string) =>
    (["near", "writing", "done"] as const).map(
      (phase): HandoffNotice => ({ taskId: "t", seq: 1, at: "", phase, role, jobId, ...sizes }),
    );
  const notices = [
    ...cycle("coordinator"),
    ...cycle("worker", "j1"),
    ...cycle("worker", "j2").slice(0, 2),
    ...cycle("worker", "j1"),
    ...cycle("coordinator").slice(2),
  ];
  const { items } = replay(notices.map((params) => ({ method: "flower/handoff", params })));
  assert.deepEqual(
    items.map((item) => item.type === "handoffs" && [item.jobId ?? item.role, item.count, item.writing]),
    [
      ["coordinator", 1, false],
      ["j1", 2, false],
      ["j2", 0, true],
      ["coordinator", 1, false],
    ],
  );
});

test("the budget question ends the pass over the checks that it reports", () => {
  const asked = { questionId: "q1", kind: "budget", state: "open", text: "", freeText: false } as const;
  const params: QuestionNotice = { taskId: "t", seq: 2, at: "", options: [], ...asked };
  const check = event({ kind: "check", state: "started", checkIds: ["c1"] });
  const { items } = replay([check, { method: "flower/question", params }, check]);
  assert.deepEqual(
    items.map((item) => item.type === "runs" && item.over),
    [true, false],
  );
});

test("retries in a row are one line", () => {
  const { items } = fold({ kind: "retry", text: "first" }, { kind: "retry", text: "second" });
  assert.deepEqual(
    items.map((item) => item.type === "retry" && [item.text, item.count]),
    [["second", 2]],
  );
});

test("a verdict that turns stale replaces itself", () => {
  const params: VerdictNotice = {
    taskId: "t",
    seq: 1,
    at: "",
    round: 1,
    state: "achieved",
    goalRevision: 1,
    tree: "abc",
    stale: false,
    checks: [],
  };
  const { items } = replay([
    { method: "flower/verdict", params },
    { method: "flower/verdict", params: { ...params, seq: 2, stale: true } },
  ]);
  assert.deepEqual(
    items.map((item) => item.type === "verdict" && item.verdict.stale),
    [true],
  );
});

test("streamed text is replaced only by its own entry", () => {
  const streams = [
    { taskId: "t", role: "worker", jobId: "j1", text: "One" },
    { taskId: "t", role: "worker", jobId: "j2", text: "Tw" },
    { taskId: "t", role: "worker", jobId: "j2", text: "o" },
  ].reduce(withDelta, {});
  const left = afterEntry(streams, event({ kind: "text", role: "worker", jobId: "j1", text: "One" }));
  assert.deepEqual(
    Object.values(left).map(({ text }) => text),
    ["Two"],
  );
});
