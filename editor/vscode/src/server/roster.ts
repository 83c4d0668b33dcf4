/** Keeps up with a folder's list of tasks, and with the whole state of those that are in hand. */

import type { Notice } from "../model/notice";
import { isActive } from "../model/standing";
import type { EventNotice, StateResult, TaskSummary } from "../protocol";
import type { Server } from "./connection";
import { oneAtATime } from "./reads";

const NEWS = new Set<EventNotice["kind"]>(["task", "archive", "copy", "apply", "step", "accepted", "revert"]);

/** The current task, one that is at work beside it, or one whose copy waits to be applied. */
export function isInHand(task: TaskSummary): boolean {
  return !task.archived || isActive(task) || task.copy !== undefined;
}

export class Roster {
  /** Oldest first. */
  tasks: TaskSummary[] = [];
  inHand: StateResult[] = [];
  fromFlower: string | undefined;
  /** The tasks that were seen at work, and have not been seen to end other than by their host's death. */
  readonly watched = new Set<string>();
  private readonly subscribed = new Set<string>();
  readonly refresh = oneAtATime(() => this.read());

  constructor(
    private readonly server: Server,
    private readonly changed: () => void,
  ) {}

  /** As the server picks it: a task in a copy only where the folder itself has none. */
  get current(): TaskSummary | undefined {
    const live = this.tasks.filter(({ archived }) => !archived);
    return live.findLast(({ copy }) => copy === undefined) ?? live.at(-1);
  }

  get cutOff(): TaskSummary[] {
    return this.tasks.filter(({ taskId, status }) => status === "interrupted" && this.watched.has(taskId));
  }

  async receive({ method, params }: Notice): Promise<void> {
    if (method === "flower/delta" || method === "flower/handoff") return;
    if (method === "flower/event" && !NEWS.has(params.kind)) return;
    if (method === "flower/status") this.watch(params);
    if (method !== "flower/cost") return this.refresh();
    for (const task of [...this.tasks, ...this.inHand]) {
      if (task.taskId === params.taskId) task.costUsd = Math.max(task.costUsd, params.costUsd);
    }
    this.changed();
  }

  /** Subscriptions end with their connection. */
  disconnected(): void {
    this.subscribed.clear();
  }

  private async read(): Promise<void> {
    const { tasks, fromFlower } = await this.server.request("flower/tasks", {});
    // One that has just ended is read once more, so that its ending can be told.
    const wanted = tasks.filter(
      (task) => isInHand(task) || this.inHand.some((old) => old.taskId === task.taskId && isActive(old)),
    );
    const states = await Promise.all(
      wanted.map(({ taskId }) => this.server.request("flower/state", { taskId })),
    );
    Object.assign(this, { tasks, fromFlower, inHand: states });
    for (const state of states) this.watch(state);
    this.changed();
    for (const { taskId, seq } of states.filter(({ taskId }) => !this.subscribed.has(taskId))) {
      await this.server.request("flower/subscribe", { taskId, afterSeq: seq });
      this.subscribed.add(taskId);
    }
  }

  private watch(task: Pick<TaskSummary, "taskId" | "status">): void {
    if (isActive(task)) this.watched.add(task.taskId);
    else if (task.status !== "interrupted") this.watched.delete(task.taskId);
  }
}
