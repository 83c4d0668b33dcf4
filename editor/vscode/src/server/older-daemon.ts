/** Works with a daemon of 0.1.0, which stays after an upgrade until its task has ended. */

import { t } from "@vscode/l10n";
import type { TaskSummary, TasksResult } from "../protocol";

/** It would ignore attachments, and would run a new task without proof or the sandbox. */
export function refuseIfTooNew(method: string, params: object): void {
  const { attachments = [] } = params as { attachments?: unknown[] };
  if (method === "flower/start" || method === "flower/new" || attachments.length > 0)
    throw new Error(
      t(
        "Version 0.1.0 is still running here, and cannot do this. Once its task has ended, reload the window.",
      ),
    );
}

/** Adds the fields that it omits. */
export function complete(method: string, result: unknown): void {
  if (method === "flower/state") place(result as TaskSummary);
  if (method !== "flower/tasks") return;
  const list = result as TasksResult;
  list.tasks.forEach(place);
  const current = list.tasks.findLast(({ placement }) => placement === "current");
  list.currentTaskId = (current ?? list.tasks.findLast(({ placement }) => placement === "copy"))?.taskId;
  list.onStart = current && { action: "amend", taskId: current.taskId };
}

function place(task: TaskSummary): void {
  const own = task.archived ? "archived" : task.copy ? "copy" : "current";
  task.placement = task.workflow === "quick" || task.workflow === "once" ? "beside" : own;
}
