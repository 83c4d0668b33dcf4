/** Opens the goal, and the other files that a task points to. */

import { resolve } from "node:path";
import * as vscode from "vscode";
import type { Folder } from "../folder";

/** Saving is all that is left to do: the server takes the saved text as the next revision. */
export async function editGoal(folder: Folder): Promise<void> {
  await openFile(folder, (await folder.request("flower/getGoal", {})).path);
}

export async function openFile(folder: Folder, path: string, line?: number): Promise<void> {
  const uri = vscode.Uri.file(resolve(folder.root.uri.fsPath, path));
  const selection = line && line > 0 ? new vscode.Range(line - 1, 0, line - 1, 0) : undefined;
  await vscode.commands.executeCommand("vscode.open", uri, { selection });
}
