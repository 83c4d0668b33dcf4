/** Tracks the task that the panel and the status bar show: a folder's current task, or one the user picked. */

import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import type { Folder, Folders, News } from "./folders";
import { messageOf } from "./model/format";
import { initialView, reduce, type Update, type View } from "./model/view";
import type { Server } from "./server/connection";
import { Follower } from "./server/tasks";

const SHOWN = "shownFolder";

/** What a command acts on. */
export interface Target {
  folder: Folder;
  /** Absent: the folder's current task. */
  taskId?: string;
}

export class NoFolder extends Error {
  constructor() {
    super(t("Flower works on a project. Open its folder first."));
  }
}

export class Stage implements Target, vscode.Disposable {
  view: View = initialView;
  shown: Folder | undefined;
  taskId: string | undefined;
  private follower: Follower | undefined;
  private readonly updates = new vscode.EventEmitter<Update>();
  private readonly listeners: vscode.Disposable;
  readonly onUpdate = this.updates.event;

  constructor(
    private readonly folders: Folders,
    readonly memory: vscode.Memento,
    readonly log: vscode.LogOutputChannel,
  ) {
    this.shown = this.preferred();
    this.listeners = vscode.Disposable.from(
      folders.onNews((news) => this.hear(news)),
      folders.onChange(() =>
        this.shown && folders.all.includes(this.shown) ? undefined : this.show(this.preferred()),
      ),
    );
  }

  get folder(): Folder {
    if (!this.shown) throw new NoFolder();
    return this.shown;
  }

  /** Which folder this is, where that is not plain. */
  get caption(): string | undefined {
    if (this.shown?.isDemo) return t("Demo");
    return this.folders.own.length > 1 ? this.shown?.root.name : undefined;
  }

  /** Asks about the task that is shown. */
  readonly request: Server["request"] = async (method, params, cancel) =>
    about(this).request(method, params, cancel);

  show(folder: Folder | undefined, picked?: string): void {
    const taskId = picked === folder?.roster.currentTaskId ? undefined : picked;
    if (this.follower && folder === this.shown && taskId === this.taskId) return;
    Object.assign(this, { shown: folder, taskId });
    if (folder && !folder.isDemo) void this.memory.update(SHOWN, folder.key);
    this.publish({ type: "connecting" });
    this.attach();
  }

  /** Shows another task of the same folder, or with none its current one. */
  follow(taskId?: string): void {
    this.show(this.shown, taskId);
  }

  /** Shows the task, or why it cannot be shown, and tries again after a problem. It never sets a task going. */
  open(): void {
    if (this.view.problem) {
      this.follower = undefined;
      this.publish({ type: "connecting" });
      this.shown?.reconnect();
    }
    if (!this.follower) this.attach();
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private preferred(): Folder | undefined {
    const { own } = this.folders;
    return this.folders.find(this.memory.get(SHOWN)) ?? own.find(({ isUsed }) => isUsed) ?? own[0];
  }

  private attach(): void {
    const { shown: folder, taskId } = this;
    this.follower = undefined;
    if (folder?.problem) this.publish({ type: "problem", message: folder.problem });
    else if (!folder?.isUsed) this.publish({ type: "empty" });
    else {
      const follower = new Follower(
        about({ folder, taskId }),
        (update) => this.follower === follower && this.publish(update),
      );
      this.follower = follower;
      this.watch(follower.refresh());
    }
  }

  private hear(news: News & { folder: Folder }): void {
    if (news.type === "launched") this.show(news.folder, news.taskId);
    else if (news.folder !== this.shown) return;
    else if (news.type === "notice") this.watch(this.follower?.receive(news.notice));
    else if (news.type === "disconnected") this.follower = undefined;
    else if (news.type === "problem" || !this.follower) this.attach();
    else if (news.type === "tasks") this.keepUp(news.folder.roster.currentTaskId);
  }

  /** A picked task that is the current one is shown as such, so that its successor takes its place. */
  private keepUp(currentId: string | undefined): void {
    if (this.taskId && this.taskId === currentId) {
      this.taskId = undefined;
      this.attach();
    } else if (!this.taskId && currentId !== this.view.task?.taskId) {
      this.watch(this.follower?.refresh());
    }
  }

  private watch(reading: Promise<void> | undefined): void {
    const follower = this.follower;
    reading?.catch((error: unknown) => {
      if (this.follower !== follower) return;
      this.log.error(messageOf(error));
      this.publish({ type: "problem", message: messageOf(error) });
    });
  }

  private publish(update: Update): void {
    this.view = reduce(this.view, update);
    this.updates.fire(update);
  }
}

function about({ folder, taskId }: Target): Server {
  return { request: (method, params, cancel) => folder.request(method, { taskId, ...params }, cancel) };
}

export const PANEL_ID = "flower.task";
export const REVEAL_PANEL = `${PANEL_ID}.focus`;

export async function revealPanel(): Promise<void> {
  await vscode.commands.executeCommand(REVEAL_PANEL);
}
