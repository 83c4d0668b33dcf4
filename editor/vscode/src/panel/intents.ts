/** Carries out in VS Code what the user does in the panel. */

import { resolve } from "node:path";
import * as vscode from "vscode";
import { openFile } from "../commands/goal";
import { launch, resume } from "../commands/launch";
import { openSettings } from "../commands/register";
import { offerToSave } from "../commands/saving";
import type { AnswerParams, StateResult } from "../protocol";
import type { Stage } from "../stage";
import type { Intent, Outcome } from "./messages";

export async function perform(stage: Stage, intent: Intent, cancelled: AbortSignal): Promise<Outcome> {
  const { task } = stage.view;
  switch (intent.type) {
    case "request": {
      if (settlesTheGoal(intent, task) && !(await saved(stage))) return { done: false };
      const source = new vscode.CancellationTokenSource();
      cancelled.addEventListener("abort", () => source.cancel());
      return { done: true, result: await stage.request(intent.method, intent.params, source.token) };
    }
    case "start":
      return { done: await launch(stage, "flower/start", intent.prompt) };
    case "resume":
      return { done: task?.taskId === intent.taskId && (await resume(stage, task, intent.message)) };
    case "open":
      await openFile(stage, task?.copy ? resolve(task.copy, intent.path) : intent.path, intent.line);
      break;
    case "command": {
      const { name, taskId } = intent;
      await vscode.commands.executeCommand(`flower.${name}`, ...(taskId ? [{ taskId }] : []));
      break;
    }
    case "showCurrent":
      stage.follow();
      break;
    case "reconnect":
      stage.open();
      break;
    case "settings":
      await openSettings();
      break;
  }
  return { done: true };
}

/** The server reads goal.md from the disk, so an edit that is only on the screen would not count. */
function settlesTheGoal({ method, params }: Intent & { type: "request" }, task?: StateResult): boolean {
  if (method !== "flower/answer") return false;
  const { questionId, option } = params as AnswerParams;
  const kind = task?.questions.find((question) => question.questionId === questionId)?.kind;
  return option === "amend" || (kind === "approval" && option !== undefined);
}

async function saved(stage: Stage): Promise<boolean> {
  try {
    await offerToSave(stage.folder);
    return true;
  } catch (error) {
    if (error instanceof vscode.CancellationError) return false;
    throw error;
  }
}
