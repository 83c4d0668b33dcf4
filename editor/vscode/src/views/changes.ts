/** Shows the files that a task has changed, as a list and in the diff editor. */

import { posix } from "node:path";
import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import type { Folder, Folders } from "../folders";
import { messageOf } from "../model/format";
import type { ChangedFile, EventNotice, StateResult } from "../protocol";
import type { ShownTask } from "../shown-task";

const VIEW = "flower.changes";
const MOVES_FILES = new Set<EventNotice["kind"]>(["revert", "job", "merge", "apply"]);

/** A changed file. It is also the argument of the commands in its menu. */
interface Change extends ChangedFile {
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
    private readonly shownTask: ShownTask,
  ) {
    this.listeners = vscode.Disposable.from(
      this.view,
      shownTask.onUpdate((update) => {
        if (update.type === "connecting") this.close();
        if (update.type === "attached" && update.task.taskId !== this.reviewed?.taskId) this.close();
      }),
      folders.onEvent((event) => {
        if (event.type !== "notice" || event.notice.params.taskId !== this.reviewed?.taskId) return;
        const { method, params } = event.notice;
        if (method === "flower/status" || (method === "flower/event" && MOVES_FILES.has(params.kind)))
          this.refresh();
      }),
      vscode.workspace.onDidSaveTextDocument(() => this.refresh()),
    );
  }

  /** Returns false if the task has changed nothing. */
  async review(folder: Folder, task: StateResult): Promise<boolean> {
    this.shownTask.show(folder, task.taskId);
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
    const copy = folder.taskList.tasks.find((task) => task.taskId === taskId)?.copy;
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

const SNAPSHOT_SCHEME = "flower-snapshot";

interface SnapshotFile {
  /** The folder's key. */
  folder: string;
  taskId: string;
  snapshot: string;
  path: string;
}

/** `place` determines the tab's name and the text's language. */
function snapshotUri(place: vscode.Uri, file: SnapshotFile): vscode.Uri {
  return vscode.Uri.from({ scheme: SNAPSHOT_SCHEME, path: place.path, query: JSON.stringify(file) });
}

/** Returns the file whose diff is in the active editor. */
export function fileInDiff(): SnapshotFile | undefined {
  return fileIn(vscode.window.tabGroups.activeTabGroup.activeTab);
}

/** Closes the diffs of reverted files, except those with unsaved edits. */
export async function closeDiffs(taskId: string | undefined, paths: string[]): Promise<void> {
  const obsolete = vscode.window.tabGroups.all
    .flatMap(({ tabs }) => tabs)
    .filter((tab) => {
      const file = fileIn(tab);
      return file && file.taskId === taskId && paths.includes(file.path) && !tab.isDirty;
    });
  await vscode.window.tabGroups.close(obsolete);
}

function fileIn(tab: vscode.Tab | undefined): SnapshotFile | undefined {
  const input = tab?.input;
  const isOurs = input instanceof vscode.TabInputTextDiff && input.original.scheme === SNAPSHOT_SCHEME;
  return isOurs ? JSON.parse(input.original.query) : undefined;
}

/** A read-only file system of the files in a task's snapshots, for the left side of a diff. */
export class SnapshotFileSystem implements vscode.FileSystemProvider, vscode.Disposable {
  readonly onDidChangeFile = new vscode.EventEmitter<vscode.FileChangeEvent[]>().event;
  private readonly registrations: vscode.Disposable;

  constructor(private readonly folders: Folders) {
    const publish = () =>
      vscode.commands.executeCommand("setContext", "flower.inDiff", fileInDiff() !== undefined);
    this.registrations = vscode.Disposable.from(
      vscode.workspace.registerFileSystemProvider(SNAPSHOT_SCHEME, this, {
        isCaseSensitive: true,
        isReadonly: true,
      }),
      vscode.window.tabGroups.onDidChangeTabs(publish),
      vscode.window.tabGroups.onDidChangeTabGroups(publish),
    );
    void publish();
  }

  stat(): vscode.FileStat {
    return { type: vscode.FileType.File, ctime: 0, mtime: 0, size: 0 };
  }

  /** A file that is not in the snapshot reads as empty, so that a diff shows it as added or deleted. */
  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    const { folder: key, ...params }: SnapshotFile = JSON.parse(uri.query);
    const folder = this.folders.find(key);
    if (!folder) throw vscode.FileSystemError.FileNotFound(uri);
    return Buffer.from((await folder.request("flower/file", params)).content ?? "", "base64");
  }

  watch = () => vscode.Disposable.from();
  readDirectory = () => [];
  createDirectory = refuse;
  writeFile = refuse;
  delete = refuse;
  rename = refuse;

  dispose(): void {
    this.registrations.dispose();
  }
}

function refuse(uri: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(uri);
}
