/** Keeps up with a workspace's current task: its state as the server tells it, and its entries in order. */

import { changesState, type Entry, type Notice } from "../model/notice";
import { PAGE } from "../model/timeline";
import type { Update } from "../model/view";
import type { StateResult } from "../protocol";
import type { Connection } from "./connection";
import { oneAtATime } from "./reads";
import { isRefusal } from "./refusal";

export class Follower {
  private cursor: { taskId: string; seq: number; behind: boolean } | undefined;
  /** Reads the task as it stands now. */
  readonly refresh = oneAtATime(() => this.read());

  constructor(
    private readonly server: Pick<Connection, "request">,
    private readonly publish: (update: Update) => void,
  ) {}

  async receive(notice: Notice): Promise<void> {
    const cursor = this.cursor?.taskId === notice.params.taskId ? this.cursor : undefined;
    if (notice.method === "flower/delta") {
      if (cursor) this.publish({ type: "delta", delta: notice.params });
      return;
    }
    if (cursor && notice.params.seq === cursor.seq + 1) {
      cursor.seq += 1;
      this.publish({ type: "entry", entry: notice });
    } else if (cursor && notice.params.seq > cursor.seq) {
      // Starting or resuming moves the subscription to the journal's end, past entries not yet sent.
      cursor.behind = true;
    }
    if (changesState(notice) || cursor?.behind) await this.refresh();
  }

  private async read(): Promise<void> {
    const task = await this.server.request("flower/state", {}).catch((error: unknown) => {
      if (isRefusal(error, "no_task")) return undefined;
      throw error;
    });
    if (!task) {
      this.cursor = undefined;
      this.publish({ type: "empty" });
    } else if (task.taskId === this.cursor?.taskId && task.seq - this.cursor.seq <= PAGE) {
      this.publish({ type: "state", task });
    } else {
      // Also when it is far behind: entries that would only pass through the timeline are skipped.
      await this.attach(task);
    }
    if (this.cursor?.behind) {
      this.cursor.behind = false;
      await this.server.request("flower/subscribe", {
        taskId: this.cursor.taskId,
        afterSeq: this.cursor.seq,
      });
    }
  }

  private async attach(task: StateResult): Promise<void> {
    const { taskId, seq } = task;
    const page = await this.server.request("flower/history", { taskId, beforeSeq: seq + 1, limit: PAGE });
    this.cursor = { taskId, seq, behind: true };
    this.publish({ type: "attached", task, history: page.entries as unknown as Entry[] });
  }
}
