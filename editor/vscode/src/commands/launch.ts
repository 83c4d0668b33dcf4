/** Sends the requests that set a task going, with the user's settings and, where it is needed, their consent. */

import * as vscode from "vscode";
import type { Folder } from "../folder";
import { notABudget, readBudget } from "../model/budget";
import { spent } from "../model/wording";
import type { Options, StateResult } from "../protocol";
import { isRefusal } from "../server/refusal";

/** Resolves to false when the user withholds consent. */
export async function launch(
  folder: Folder,
  method: "flower/start" | "flower/new",
  prompt: string,
): Promise<boolean> {
  const continues = method === "flower/start" && (await folder.currentTask()) !== undefined;
  const { model, ...limits } = settings(folder);
  // A task keeps its own limits: the settings must not undo a budget that was raised.
  const options = continues ? { model } : { model, ...limits };
  return withConsent(options, (options) => folder.request(method, { prompt, options }));
}

/** Resolves to false when the user calls it off. */
export async function resume(
  folder: Folder,
  task: StateResult | undefined,
  message?: string,
): Promise<boolean> {
  const options: Options = { model: settings(folder).model };
  // An unattended task asks nothing, so it would only stop again.
  if (task?.reason === "budget" && task.unattended) {
    options.budgetUsd = await askBudget(task);
    if (options.budgetUsd === undefined) return false;
  }
  return withConsent(options, (options) => folder.request("flower/resume", { message, options }));
}

async function askBudget(task: StateResult): Promise<number | null | undefined> {
  const typed = await vscode.window.showInputBox({
    title: "Resume Task",
    prompt: `The task has cost ${spent(task)}. What is its new budget?`,
    validateInput: (text) => (readBudget(text) === undefined ? notABudget() : undefined),
  });
  return typed === undefined ? undefined : readBudget(typed);
}

/** What the user has not set stays undefined, and so is not sent. */
function settings(folder: Folder): Options {
  const section = vscode.workspace.getConfiguration("flower", folder.root);
  return {
    budgetUsd: section.get<number | null>("budgetUsd") ?? undefined,
    rounds: section.get<number | null>("rounds") ?? undefined,
    model: section.get<string>("model")?.trim() || undefined,
  };
}

async function withConsent(options: Options, send: (options: Options) => Promise<unknown>): Promise<boolean> {
  try {
    await send(options);
  } catch (error) {
    if (!isRefusal(error, "needs_consent")) throw error;
    const question = "Send your credential to the endpoint that this workspace names?";
    if (
      !(await vscode.window.showWarningMessage(question, { modal: true, detail: error.message }, "Send It"))
    )
      return false;
    await send({ ...options, consent: true });
  }
  return true;
}
