import assert from "node:assert/strict";
import { test } from "node:test";
import type { TasksResult } from "../src/protocol";
import { complete, refuseIfTooNew } from "../src/server/older-daemon";

test("the tasks of a daemon of 0.1.0 get their placements, and one is the current one", () => {
  const tasks = [
    { taskId: "a", workflow: "default", archived: true },
    { taskId: "b", workflow: "default", archived: false },
    { taskId: "c", workflow: "default", archived: false, copy: "/copy" },
    { taskId: "d", workflow: "quick", archived: true },
  ];
  const list = { tasks } as unknown as TasksResult;
  complete("flower/tasks", list);
  assert.deepEqual(
    list.tasks.map(({ placement }) => placement),
    ["archived", "current", "copy", "beside"],
  );
  assert.deepEqual([list.currentTaskId, list.onStart], ["b", { action: "amend", taskId: "b" }]);
});

test("a daemon of 0.1.0 is given no new task and no attachment", () => {
  assert.throws(() => refuseIfTooNew("flower/new", { prompt: "Go" }), /cannot do this/);
  assert.throws(() => refuseIfTooNew("flower/send", { attachments: [{ path: "a" }] }), /cannot do this/);
  assert.doesNotThrow(() => refuseIfTooNew("flower/send", { text: "Go", attachments: [] }));
});
