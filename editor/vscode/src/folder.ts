/** One workspace folder: its server, started on first use, and the view of its current task. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import * as vscode from "vscode";
import { initialView, reduce, type Update, type View } from "./model/view";
import { messageOf } from "./model/wording";
import type { Requests, StateResult } from "./protocol";
import { Connection } from "./server/connection";
import { Follower } from "./server/follower";

const LOST = "The connection to the server has ended. The task is kept; reconnect to see how it stands.";

interface Link {
  connection: Connection;
  follower: Follower;
}

/** The first folder where flower has been used, else the first. */
export function preferredFolder(): vscode.WorkspaceFolder | undefined {
  const folders = vscode.workspace.workspaceFolders ?? [];
  return folders.find(isUsed) ?? folders[0];
}

function isUsed(root: vscode.WorkspaceFolder): boolean {
  return existsSync(join(root.uri.fsPath, ".flower", "id"));
}

export class Folder {
  view: View = initialView;
  private link: Promise<Link> | undefined;
  private readonly updates = new vscode.EventEmitter<Update>();
  private readonly watchers: vscode.Disposable;
  readonly onUpdate = this.updates.event;

  constructor(
    readonly root: vscode.WorkspaceFolder,
    readonly memory: vscode.Memento,
    readonly log: vscode.LogOutputChannel,
  ) {
    // The protocol does not announce a task that another client creates, but its notes do.
    const notes = vscode.workspace.createFileSystemWatcher(
      new vscode.RelativePattern(root, ".flower/notes/**"),
      false,
      true,
      true,
    );
    this.watchers = vscode.Disposable.from(
      notes,
      notes.onDidCreate(() => this.open()),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration("flower.serverPath")) void this.disconnect().then(() => this.open());
      }),
    );
  }

  /** Shows the current task, or why it cannot be shown. It never sets a task going. */
  open(): void {
    this.currentTask().catch((error: unknown) => this.fail(error));
  }

  openIfUsed(): void {
    if (isUsed(this.root)) this.open();
  }

  async currentTask(): Promise<StateResult | undefined> {
    await (await this.connect()).follower.refresh();
    return this.view.task;
  }

  async request<M extends keyof Requests>(
    method: M,
    params: Requests[M]["params"],
    cancel?: vscode.CancellationToken,
  ): Promise<Requests[M]["result"]> {
    return (await this.connect()).connection.request(method, params, cancel);
  }

  close(): Promise<void> {
    this.watchers.dispose();
    return this.disconnect();
  }

  private connect(): Promise<Link> {
    this.link ??= this.createLink().catch((error: unknown) => {
      this.link = undefined;
      this.fail(error);
      throw error;
    });
    return this.link;
  }

  private async createLink(): Promise<Link> {
    this.publish({ type: "connecting" });
    let follower: Follower | undefined;
    const connection = await Connection.open(this.root, this.log, {
      notice: (notice) => follower?.receive(notice).catch((error: unknown) => this.fail(error)),
      lost: () => {
        this.link = undefined;
        this.fail(new Error(LOST));
      },
    });
    follower = new Follower(connection, (update) => this.publish(update));
    return { connection, follower };
  }

  private async disconnect(): Promise<void> {
    const link = this.link;
    this.link = undefined;
    await link
      ?.then(({ connection }) => connection.close())
      .catch((error: unknown) => this.log.warn(messageOf(error)));
  }

  private fail(error: unknown): void {
    this.log.error(messageOf(error));
    // The first failure is the cause; requests that were under way only echo it.
    if (!this.view.problem) this.publish({ type: "problem", message: messageOf(error) });
  }

  private publish(update: Update): void {
    this.view = reduce(this.view, update);
    this.updates.fire(update);
  }
}
