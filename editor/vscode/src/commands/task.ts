/** Implements the commands for an existing task: show, resume, stop, run checks, edit the goal, ask the oracle. */

import { resolve } from "node:path";
import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import type { Folder } from "../folders";
import { inert } from "../model/escaping";
import type { StateResult } from "../protocol";
import { revealPanel, type Target } from "../shown-task";
import { type Hint, type Parts, targetFor, taskFor } from "./context";
import { askSentence, waitFor, waitOrCancel } from "./dialogs";
import { launch, resume } from "./launch";

export async function showTask({ stage }: Parts, hint: Hint): Promise<void> {
  const { folder, taskId } = targetFor(stage, hint);
  stage.show(folder, taskId);
  await revealPanel();
}

export async function resumeTask(parts: Parts, hint: Hint): Promise<void> {
  const target = targetFor(parts.stage, hint);
  const { roster } = target.folder;
  await target.folder.ready();
  const task = roster.fromFlower && !target.taskId ? undefined : (await taskFor(parts, target)).task;
  if (task?.status === "done") await reopen(target.folder, task);
  else if (await resume(target, task)) await revealPanel();
}

export async function stopTask({ stage }: Parts, hint: Hint): Promise<void> {
  const { folder, taskId } = targetFor(stage, hint);
  await folder.ready();
  await waitFor(t("Stopping the task"), () => folder.request("flower/stop", { taskId }));
}

export async function runChecks(parts: Parts, hint: Hint): Promise<void> {
  const { folder, task } = await taskFor(parts, hint);
  if (task.checks.length === 0) throw new Error(t("“{0}” has no checks to run.", task.title));
  const results = await waitFor(t("Running the checks"), () => parts.checks.run(folder, task));
  const ran = results.filter(({ state }) => state === "achieved" || state === "not_achieved");
  const passed = ran.filter(({ state }) => state === "achieved").length;
  const text =
    ran.length > 0
      ? t("Commands that passed: {0} of {1}.", passed, ran.length)
      : t("No check has a command to run; the judge rules on them.");
  const tell = passed < ran.length ? vscode.window.showWarningMessage : vscode.window.showInformationMessage;
  void tell(inert(text), t("Show Checks")).then(
    (chosen) => chosen && vscode.commands.executeCommand("workbench.view.testing.focus"),
  );
}

/** Only a message reopens a task that is done. */
async function reopen(folder: Folder, task: StateResult): Promise<void> {
  const box = {
    title: t("Continue Task"),
    placeHolder: t("What should be added or changed?"),
    prompt: t("This amends “{0}” and goes on with it.", task.title),
  };
  await askSentence(folder, "prompt", box, (message) => resume({ folder }, task, message));
}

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

export async function askOracle(parts: Parts, hint: Hint, quoted = ""): Promise<void> {
  const { folder, task } = await taskFor(parts, hint);
  const box = {
    title: t("Ask the Oracle"),
    placeHolder: t("What do you want to know?"),
    prompt: t("The oracle only reads, and the task learns nothing of your question."),
  };
  await askSentence(folder, "question", box, async (question) => {
    parts.stage.show(folder, task.taskId);
    await revealPanel();
    const params = { taskId: task.taskId, question: question + quoted };
    await waitOrCancel(t("Asking the oracle"), (cancel) => folder.request("flower/oracle", params, cancel));
    return true;
  });
}

/** An oracle belongs to a task. Without one, a single agent that can only read answers. */
export async function askWithoutTask(folder: Folder, quoted: string): Promise<void> {
  const box = {
    title: t("Ask"),
    placeHolder: t("What do you want to know?"),
    prompt: t("An agent that can only read answers."),
  };
  await askSentence(folder, "question", box, (question) =>
    launch({ folder }, "flower/start", question + quoted, { workflow: "once" }),
  );
}
