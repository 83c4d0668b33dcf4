/** The commands that show, resume, stop and check a task that exists. */

import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import type { Folder } from "../folder";
import { inert } from "../model/wording";
import { revealPanel } from "../panel/reveal";
import type { Parts } from "../parts";
import type { StateResult } from "../protocol";
import { waitFor } from "./dialogs";
import { resume } from "./launch";
import { askSentence } from "./sentence";
import { type Hint, targetFor, taskFor } from "./targets";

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
