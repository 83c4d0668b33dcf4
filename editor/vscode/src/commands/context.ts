/** Defines what a command has access to, and resolves the folder and the task that it acts on. */

import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import type { Folder, Folders, Services } from "../folders";
import type { StateResult } from "../protocol";
import { NoFolder, type Stage, type Target } from "../shown-task";
import type { Changes } from "../views/changes";
import type { Checks } from "../views/test-explorer";
import { given } from "./dialogs";

export interface Parts extends Services {
  folders: Folders;
  stage: Stage;
  changes: Changes;
  checks: Checks;
}

/** A tree's node, a lens's params, the panel's `{taskId}`, a menu's URI, or nothing. */
export interface Hint extends Partial<Target> {
  path?: string;
  checkIds?: string[];
  /** A start waits for the command, and follows it. */
  forStart?: boolean;
}

/** The task that the hint names, else the one that the panel shows. */
export async function taskFor({ stage }: Parts, hint: Hint): Promise<{ folder: Folder; task: StateResult }> {
  const { folder, taskId } = targetFor(stage, hint);
  await folder.ready();
  return { folder, task: await folder.request("flower/state", { taskId }) };
}

export function targetFor(stage: Target, { folder, taskId }: Hint): Target {
  return folder ? { folder, taskId } : { folder: stage.folder, taskId: taskId ?? stage.taskId };
}

/** The folder for a task of the user's own, which is never the demo's. */
export async function folderFor({ folders, stage }: Parts, hint: Hint): Promise<Folder> {
  const named = hint.folder ?? (hint.taskId ? stage.shown : undefined);
  if (named && !named.isDemo) return named;
  const [first, ...others] = folders.own.toSorted(
    (one, other) => Number(other === stage.shown) - Number(one === stage.shown),
  );
  if (!first) throw new NoFolder();
  if (others.length === 0) return first;
  const items = [first, ...others].map((folder) => ({
    label: folder.root.name,
    description: folder.root.uri.fsPath,
    folder,
  }));
  return (await given(vscode.window.showQuickPick(items, { placeHolder: t("In which folder?") }))).folder;
}
