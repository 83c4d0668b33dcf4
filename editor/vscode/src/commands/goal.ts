/** Opens the goal, and the other files that a task points to. */

import { resolve } from "node:path";
import * as vscode from "vscode";
import type { Parts } from "../parts";
import type { Target } from "../stage";
import { type Hint, taskFor } from "./targets";

/** Saving is all that is left to do: the server takes the saved text as the next revision. */
export async function editGoal(parts: Parts, hint: Hint): Promise<void> {
  const { folder, task } = await taskFor(parts, hint);
  await openFile({ folder }, (await folder.request("flower/getGoal", { taskId: task.taskId })).path);
}

export async function openFile({ folder }: Target, path: string, line?: number): Promise<void> {
  const uri = vscode.Uri.file(resolve(folder.root.uri.fsPath, path));
  const selection = line && line > 0 ? new vscode.Range(line - 1, 0, line - 1, 0) : undefined;
  await vscode.commands.executeCommand("vscode.open", uri, { selection });
}
