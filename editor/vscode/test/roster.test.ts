/** Which tasks are followed, which would be resumed after a crash, and what is announced of them. */

import assert from "node:assert/strict";
import { test } from "node:test";
import type { StateResult } from "../src/protocol";
import type { Server } from "../src/server/connection";
import { Roster } from "../src/server/roster";
import { announcement } from "../src/views/announcement";

function task(taskId: string, status: StateResult["status"], more: object = {}): StateResult {
  const plain = { title: taskId, archived: true, seq: 7, costUsd: 1, questions: [] };
  return { taskId, status, ...plain, ...more } as unknown as StateResult;
}

function rostered(...tasks: StateResult[]) {
  const subscribed: string[] = [];
  const request = async (method: string, { taskId }: { taskId: string }) => {
    if (method === "flower/subscribe") subscribed.push(taskId);
    return structuredClone(
      method === "flower/tasks" ? { tasks } : tasks.find((one) => one.taskId === taskId),
    );
  };
  return { roster: new Roster({ request } as Server, () => {}), subscribed };
}

test("the tasks in hand are subscribed to once for each connection", async () => {
  const { roster, subscribed } = rostered(
    task("old", "done"),
    task("copy", "done", { copy: "/copy" }),
    task("quick", "running"),
    task("current", "stopped", { archived: false }),
  );
  await roster.refresh();
  await roster.refresh();
  assert.deepEqual(subscribed, ["copy", "quick", "current"]);
  roster.disconnected();
  await roster.refresh();
  assert.equal(subscribed.length, 6);
});

test("only a task that was seen at work, and then died with its host, is cut off", async () => {
  const [found, watched, stopped] = [
    task("found", "interrupted"),
    task("watched", "waiting"),
    task("stopped", "running"),
  ];
  const { roster } = rostered(found, watched, stopped);
  await roster.refresh();
  Object.assign(watched, { status: "interrupted" });
  Object.assign(stopped, { status: "stopped" });
  await roster.refresh();
  Object.assign(stopped, { status: "interrupted" });
  await roster.refresh();
  assert.deepEqual(
    roster.cutOff.map(({ taskId }) => taskId),
    ["watched"],
  );
});

test("a new question and an ending are announced, but not the user's own stop or an old ending", () => {
  const running = task("Export", "running");
  const asking = task("Export", "waiting", {
    questions: [{ questionId: "q1", text: "Which format?\nSay." }],
  });
  const done = task("Export", "done", { reason: "achieved" });
  assert.equal(announcement(running, asking)?.text, "Flower asks: Which format?");
  assert.equal(announcement(running, done)?.text, "Achieved: Export ($1.00)");
  assert.equal(announcement(asking, asking), undefined);
  assert.equal(announcement(undefined, done), undefined);
  assert.equal(announcement(running, task("Export", "stopped", { reason: "user" })), undefined);
});
