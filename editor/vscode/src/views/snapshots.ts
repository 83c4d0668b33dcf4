/** A read-only file system of the files in a task's snapshots, for the left side of a diff. */

import * as vscode from "vscode";
import type { Folders } from "../folders";

export const SNAPSHOT_SCHEME = "flower-snapshot";

export interface SnapshotFile {
  /** The folder's key. */
  folder: string;
  taskId: string;
  snapshot: string;
  path: string;
}

/** `place` gives the tab its name and the text its language. */
export function snapshotUri(place: vscode.Uri, file: SnapshotFile): vscode.Uri {
  return vscode.Uri.from({ scheme: SNAPSHOT_SCHEME, path: place.path, query: JSON.stringify(file) });
}

/** The file whose changes the active editor shows. */
export function fileInDiff(): SnapshotFile | undefined {
  return fileIn(vscode.window.tabGroups.activeTabGroup.activeTab);
}

/** Closes the diffs that have nothing left to show, but for those with unsaved edits. */
export async function closeDiffs(taskId: string | undefined, paths: string[]): Promise<void> {
  const spent = vscode.window.tabGroups.all
    .flatMap(({ tabs }) => tabs)
    .filter((tab) => {
      const file = fileIn(tab);
      return file && file.taskId === taskId && paths.includes(file.path) && !tab.isDirty;
    });
  await vscode.window.tabGroups.close(spent);
}

function fileIn(tab: vscode.Tab | undefined): SnapshotFile | undefined {
  const input = tab?.input;
  const isOurs = input instanceof vscode.TabInputTextDiff && input.original.scheme === SNAPSHOT_SCHEME;
  return isOurs ? JSON.parse(input.original.query) : undefined;
}

export class Snapshots implements vscode.FileSystemProvider, vscode.Disposable {
  readonly onDidChangeFile = new vscode.EventEmitter<vscode.FileChangeEvent[]>().event;
  private readonly registrations: vscode.Disposable;

  constructor(private readonly folders: Folders) {
    const tell = () =>
      vscode.commands.executeCommand("setContext", "flower.inDiff", fileInDiff() !== undefined);
    this.registrations = vscode.Disposable.from(
      vscode.workspace.registerFileSystemProvider(SNAPSHOT_SCHEME, this, {
        isCaseSensitive: true,
        isReadonly: true,
      }),
      vscode.window.tabGroups.onDidChangeTabs(tell),
      vscode.window.tabGroups.onDidChangeTabGroups(tell),
    );
    void tell();
  }

  stat(): vscode.FileStat {
    return { type: vscode.FileType.File, ctime: 0, mtime: 0, size: 0 };
  }

  /** A file that the snapshot lacks reads as empty, which is how a diff shows an added or a deleted one. */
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
