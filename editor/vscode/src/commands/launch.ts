/** Sends the requests that set a task going, with the user's settings, and shows the task. */

import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import type { Folder } from "../folder";
import { notABudget, readBudget } from "../model/budget";
import { isActive } from "../model/standing";
import { spent } from "../model/wording";
import type { Options, StateResult, TaskRef } from "../protocol";
import type { Target } from "../stage";
import { withAccess } from "./access";
import { given } from "./dialogs";
import { offerToSave } from "./saving";

/** Resolves to false when the user calls it off. */
export function launch(
  { folder }: Target,
  method: "flower/start" | "flower/new",
  prompt: string,
  wishes: Options = {},
): Promise<boolean> {
  return unlessCalledOff(async () => {
    await folder.ready();
    const continued = method === "flower/start" && !wishes.workflow ? folder.roster.current : undefined;
    if (!continued || !isActive(continued)) await offerToSave(folder);
    const { model, ...limits } = settings(folder);
    // A task keeps its own limits: the settings must not undo a budget that was raised.
    const options = { model, ...(continued ? {} : limits), ...wishes };
    await setGoing(folder, (agreed) =>
      folder.request(method, { prompt, options: { ...options, ...agreed } }),
    );
  });
}

/** Resolves to false when the user calls it off. Without a task, it goes on from the brief that flower left. */
export function resume(
  { folder }: Target,
  task: StateResult | undefined,
  message?: string,
): Promise<boolean> {
  return unlessCalledOff(async () => {
    await folder.ready();
    const options = task ? { model: settings(folder).model } : settings(folder);
    // An unattended task asks nothing, so it would only stop again.
    if (task?.reason === "budget" && task.unattended) options.budgetUsd = await askBudget(task);
    if (!task || !isActive(task)) await offerToSave(folder);
    await setGoing(folder, (agreed) =>
      folder.request("flower/resume", { taskId: task?.taskId, message, options: { ...options, ...agreed } }),
    );
  });
}

async function setGoing(folder: Folder, send: (agreed: Options) => Promise<TaskRef>): Promise<void> {
  await folder.launched((await withAccess(send)).taskId);
}

async function unlessCalledOff(action: () => Promise<void>): Promise<boolean> {
  try {
    await action();
    return true;
  } catch (error) {
    if (error instanceof vscode.CancellationError) return false;
    throw error;
  }
}

async function askBudget(task: StateResult): Promise<number | null | undefined> {
  const typed = vscode.window.showInputBox({
    title: t("Resume Task"),
    prompt: t("The task has cost {0}. What is its new budget?", spent(task)),
    validateInput: (text) => (readBudget(text) === undefined ? notABudget() : undefined),
  });
  return readBudget(await given(typed));
}

/** What the user has not set stays undefined, and so is not sent. */
function settings(folder: Folder): Options {
  if (folder.isDemo) return {};
  const section = vscode.workspace.getConfiguration("flower", folder.root);
  return {
    budgetUsd: section.get<number | null>("budgetUsd") ?? undefined,
    rounds: section.get<number | null>("rounds") ?? undefined,
    model: section.get<string>("model")?.trim() || undefined,
    permissions: section.get<boolean>("askBeforeCommands") ? "ask" : undefined,
  };
}
