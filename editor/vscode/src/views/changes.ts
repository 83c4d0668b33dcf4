/** The files that the shown task has changed, as a list and in the diff editor. */

import { posix } from "node:path";
import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import type { Folder } from "../folder";
import type { Folders } from "../folders";
import { messageOf } from "../model/wording";
import type { ChangedFile, EventNotice, StateResult } from "../protocol";
import type { Stage } from "../stage";
import { snapshotUri } from "./snapshots";

const VIEW = "flower.changes";
const MOVES_FILES = new Set<EventNotice["kind"]>(["revert", "job", "merge", "apply"]);

/** It is also the target of the commands in its menu. */
export interface Change extends ChangedFile {
  folder: Folder;
  taskId: string;
  /** The file itself, which can be edited in the diff. */
  uri: vscode.Uri;
  before: vscode.Uri;
  after: vscode.Uri;
}

export class Changes implements vscode.TreeDataProvider<Change>, vscode.Disposable {
  private reviewed: { folder: Folder; taskId: string } | undefined;
  private files: Change[] = [];
  private readings = 0;
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changes.event;
  private readonly view = vscode.window.createTreeView<Change>(VIEW, {
    treeDataProvider: this,
    canSelectMany: true,
  });
  private readonly listeners: vscode.Disposable;

  constructor(
    folders: Folders,
    private readonly stage: Stage,
  ) {
    this.listeners = vscode.Disposable.from(
      this.view,
      stage.onUpdate((update) => {
        if (update.type === "connecting") this.close();
        if (update.type === "attached" && update.task.taskId !== this.reviewed?.taskId) this.close();
      }),
      folders.onNews((news) => {
        if (news.type !== "notice" || news.notice.params.taskId !== this.reviewed?.taskId) return;
        const { method, params } = news.notice;
        if (method === "flower/status" || (method === "flower/event" && MOVES_FILES.has(params.kind)))
          this.refresh();
      }),
      vscode.workspace.onDidSaveTextDocument(() => this.refresh()),
    );
  }

  /** Returns false if the task has changed nothing. */
  async review(folder: Folder, task: StateResult): Promise<boolean> {
    this.stage.show(folder, task.taskId);
    this.reviewed = { folder, taskId: task.taskId };
    const files = await this.read(this.reviewed);
    if (files.length === 0) {
      this.close();
      return false;
    }
    await vscode.commands.executeCommand("setContext", "flower.reviewing", true);
    await vscode.commands.executeCommand(`${VIEW}.focus`);
    const sides = files.map(({ uri, before, after, change }) => [
      uri,
      change === "added" ? undefined : before,
      change === "deleted" ? undefined : after,
    ]);
    await vscode.commands.executeCommand("vscode.changes", t("Changes: {0}", task.title), sides);
    return true;
  }

  close(): void {
    this.reviewed = undefined;
    void vscode.commands.executeCommand("setContext", "flower.reviewing", false);
  }

  getChildren(parent?: Change): Change[] {
    return parent ? [] : this.files;
  }

  getTreeItem({ path, change, uri, before, after }: Change): vscode.TreeItem {
    const word = { added: t("Added"), deleted: t("Deleted"), modified: t("Modified") }[change];
    const { dir, base } = posix.parse(path);
    const title = t("{0} (the task’s changes)", base);
    return {
      id: path,
      label: base,
      resourceUri: uri,
      description: [dir, word].filter(Boolean).join(" · "),
      tooltip: path,
      accessibilityInformation: { label: `${path}, ${word}` },
      command: { command: "vscode.diff", title, arguments: [before, after, title] },
    };
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private refresh(): void {
    if (!this.reviewed) return;
    this.read(this.reviewed).catch((error: unknown) => {
      this.view.message = messageOf(error);
    });
  }

  private async read({ folder, taskId }: { folder: Folder; taskId: string }): Promise<Change[]> {
    const reading = ++this.readings;
    const found = await folder.request("flower/changes", { taskId });
    const copy = folder.roster.tasks.find((task) => task.taskId === taskId)?.copy;
    const files = found.files.map((file) => {
      const uri = vscode.Uri.joinPath(copy ? vscode.Uri.file(copy) : folder.root.uri, file.path);
      const at = (snapshot: string) =>
        snapshotUri(uri, { folder: folder.key, taskId, snapshot, path: file.path });
      return {
        ...file,
        folder,
        taskId,
        uri,
        before: at(found.before),
        after: file.change === "deleted" ? at(found.after) : uri,
      };
    });
    if (reading === this.readings) this.list(files, found.notCovered);
    return files;
  }

  private list(files: Change[], notCovered: string[]): void {
    this.files = files;
    this.view.description = String(files.length);
    const lines = [
      ...(files.length === 0 ? [t("None of the task’s changes are left.")] : []),
      ...(notCovered.length > 0
        ? [t("Not covered: {0}", notCovered.slice(0, 5).join("; ") + (notCovered.length > 5 ? "; …" : ""))]
        : []),
    ];
    this.view.message = lines.join(" ") || undefined;
    this.changes.fire();
  }
}
