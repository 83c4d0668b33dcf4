/**
 * Tracks the task that the panel and the status bar show: a folder's current task, or one the user picked.
 */

import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import type { Folder, FolderEvent, Folders } from "./folders";
import { messageOf } from "./model/format";
import { initialView, reduce, type Update, type View } from "./model/view";
import type { Server } from "./server/connection";
import { TaskFollower } from "./server/tasks";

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

export class ShownTask implements Target, vscode.Disposable {
  view: View = initialView;
  selected: Folder | undefined;
  taskId: string | undefined;
  private follower: TaskFollower | undefined;
  private readonly updates = new vscode.EventEmitter<Update>();
  private readonly listeners: vscode.Disposable;
  readonly onUpdate = this.updates.event;

  constructor(
    private readonly folders: Folders,
    readonly memory: vscode.Memento,
    readonly log: vscode.LogOutputChannel,
  ) {
    this.selected = this.preferred();
    this.listeners = vscode.Disposable.from(
      folders.onEvent((event) => this.onFolderEvent(event)),
      folders.onChange(() =>
        this.selected && folders.all.includes(this.selected) ? undefined : this.show(this.preferred()),
      ),
    );
  }

  get folder(): Folder {
    if (!this.selected) throw new NoFolder();
    return this.selected;
  }

  /** Names the folder when that is not obvious: for the demo, or when there are several. */
  get caption(): string | undefined {
    if (this.selected?.isDemo) return t("Demo");
    return this.folders.workspace.length > 1 ? this.selected?.root.name : undefined;
  }

  /** Sends a request about the shown task. */
  readonly request: Server["request"] = async (method, params, cancel) =>
    serverFor(this).request(method, params, cancel);

  show(folder: Folder | undefined, picked?: string): void {
    const taskId = picked === folder?.taskList.currentTaskId ? undefined : picked;
    if (this.follower && folder === this.selected && taskId === this.taskId) return;
    Object.assign(this, { selected: folder, taskId });
    if (folder && !folder.isDemo) void this.memory.update(SHOWN, folder.key);
    this.publish({ type: "connecting" });
    this.attach();
  }

  /** Shows another task of the same folder, or its current task if `taskId` is absent. */
  follow(taskId?: string): void {
    this.show(this.selected, taskId);
  }

  /**
   * Shows the task or the reason why it is unavailable, and retries after a problem. It never starts a task.
   */
  open(): void {
    if (this.view.problem) {
      this.follower = undefined;
      this.publish({ type: "connecting" });
      this.selected?.reconnect();
    }
    if (!this.follower) this.attach();
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private preferred(): Folder | undefined {
    const { workspace } = this.folders;
    return (
      this.folders.find(this.memory.get(SHOWN)) ?? workspace.find(({ isUsed }) => isUsed) ?? workspace[0]
    );
  }

  private attach(): void {
    const { selected: folder, taskId } = this;
    this.follower = undefined;
    if (folder?.problem) this.publish({ type: "problem", message: folder.problem });
    else if (!folder?.isUsed) this.publish({ type: "empty" });
    else {
      const follower = new TaskFollower(
        serverFor({ folder, taskId }),
        (update) => this.follower === follower && this.publish(update),
      );
      this.follower = follower;
      this.reportFailure(follower.refresh());
    }
  }

  private onFolderEvent(event: FolderEvent & { folder: Folder }): void {
    if (event.type === "launched") this.show(event.folder, event.taskId);
    else if (event.folder !== this.selected) return;
    else if (event.type === "notice") this.reportFailure(this.follower?.receive(event.notice));
    else if (event.type === "disconnected") this.follower = undefined;
    else if (event.type === "problem" || !this.follower) this.attach();
    else if (event.type === "tasks") this.followCurrent(event.folder.taskList.currentTaskId);
  }

  /**
   * If the picked task becomes the current one, the pick is cleared, so that the next current task replaces
   * it.
   */
  private followCurrent(currentId: string | undefined): void {
    if (this.taskId && this.taskId === currentId) {
      this.taskId = undefined;
      this.attach();
    } else if (!this.taskId && currentId !== this.view.task?.taskId) {
      this.reportFailure(this.follower?.refresh());
    }
  }

  private reportFailure(reading: Promise<void> | undefined): void {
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

function serverFor({ folder, taskId }: Target): Server {
  return { request: (method, params, cancel) => folder.request(method, { taskId, ...params }, cancel) };
}

export const PANEL_ID = "flower.task";
export const REVEAL_PANEL = `${PANEL_ID}.focus`;

export async function revealPanel(): Promise<void> {
  await vscode.commands.executeCommand(REVEAL_PANEL);
}
