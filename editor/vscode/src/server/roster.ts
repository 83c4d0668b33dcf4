/** Keeps up with a folder's list of tasks, and with the whole state of those that are in hand. */

import type { Notice } from "../model/notice";
import { isActive } from "../model/standing";
import type { EventNotice, Options, StartPlan, StateResult, TaskSummary } from "../protocol";
import type { Server } from "./connection";
import { oneAtATime } from "./reads";

const NEWS = new Set<EventNotice["kind"]>(["task", "archive", "copy", "apply", "step", "accepted", "revert"]);

export type StartMethod = "flower/start" | "flower/new";

/** Whether the task is the current one, or works in a copy that has not been applied. */
export function isOpen({ placement }: TaskSummary): boolean {
  return placement === "current" || placement === "copy";
}

/** Whether the full state of the task is kept: it is open, is active, or has a copy to apply. */
export function isInHand(task: TaskSummary): boolean {
  return isOpen(task) || isActive(task) || task.copy !== undefined;
}

export class Roster {
  /** Oldest first. */
  tasks: TaskSummary[] = [];
  inHand: StateResult[] = [];
  fromFlower: string | undefined;
  /** The task that a request without a `taskId` refers to. */
  currentTaskId: string | undefined;
  private onStart: StartPlan = { action: "create" };
  /** The tasks that were seen at work, and have not been seen to end other than by their host's death. */
  readonly watched = new Set<string>();
  private readonly subscribed = new Set<string>();
  readonly refresh = oneAtATime(() => this.read());

  constructor(
    private readonly server: Server,
    private readonly changed: () => void,
  ) {}

  /** The task that `flower/start` would amend, and `flower/new` would archive. It is never one in a copy. */
  get amendable(): TaskSummary | undefined {
    return this.tasks.find(({ taskId }) => taskId === this.onStart.taskId);
  }

  get cutOff(): TaskSummary[] {
    return this.tasks.filter(({ taskId, status }) => status === "interrupted" && this.watched.has(taskId));
  }

  /** Chooses the method and the options of a start, and returns the task that it amends, if any. */
  prepareStart(method: StartMethod, { model, ...limits }: Options, overrides: Options) {
    const action = method === "flower/start" && !overrides.workflow ? this.onStart.action : "create";
    return {
      // `flower/start` would treat the prompt as an amendment to the brief that flower left.
      method: action === "import" ? "flower/new" : method,
      // An existing task keeps its own limits, so that the settings cannot undo a raised budget.
      options: { model, ...(action === "amend" ? {} : limits), ...overrides },
      amended: action === "amend" ? this.amendable : undefined,
    };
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
    const { tasks, fromFlower, currentTaskId, onStart } = await this.server.request("flower/tasks", {});
    // One that has just ended is read once more, so that its ending can be told.
    const wanted = tasks.filter(
      (task) => isInHand(task) || this.inHand.some((old) => old.taskId === task.taskId && isActive(old)),
    );
    const states = await Promise.all(
      wanted.map(({ taskId }) => this.server.request("flower/state", { taskId })),
    );
    Object.assign(this, { tasks, fromFlower, currentTaskId, onStart, inHand: states });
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
