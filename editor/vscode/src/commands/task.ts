/** The commands that set a task going and stop it. */

import * as vscode from "vscode";
import type { Folder } from "../folder";
import { revealPanel } from "../panel/reveal";
import type { StateResult } from "../protocol";
import { launch, resume } from "./launch";
import { askSentence } from "./sentence";

const PROMPT_DRAFT = "prompt";

export async function startTask(folder: Folder): Promise<void> {
  const task = await folder.currentTask();
  const method = task?.status === "done" ? await followUpOrNew(task) : "flower/start";
  if (method) await askAndLaunch(folder, method, task);
}

export async function newTask(folder: Folder): Promise<void> {
  await askAndLaunch(folder, "flower/new", await folder.currentTask());
}

export async function resumeTask(folder: Folder): Promise<void> {
  const task = await folder.currentTask();
  // Only a message reopens a task that is done.
  if (task?.status === "done") await askAndLaunch(folder, "flower/start", task);
  else if (await resume(folder, task)) await revealPanel();
}

export async function stopTask(folder: Folder): Promise<void> {
  const progress = { location: vscode.ProgressLocation.Window, title: "Stopping the task" };
  await vscode.window.withProgress(progress, () => folder.request("flower/stop", {}));
}

async function followUpOrNew(task: StateResult) {
  const choice = await vscode.window.showQuickPick(
    [
      {
        label: "$(reply) Follow up",
        detail: "Reopen it with its brief, its goal and what it has learnt.",
        method: "flower/start",
      },
      {
        label: "$(add) New task",
        detail: "Archive it and begin afresh. Nothing is deleted.",
        method: "flower/new",
      },
    ] as const,
    { title: "Start Task", placeHolder: `“${task.title}” is done. What comes next?` },
  );
  return choice?.method;
}

async function askAndLaunch(
  folder: Folder,
  method: "flower/start" | "flower/new",
  task: StateResult | undefined,
): Promise<void> {
  await askSentence(folder, PROMPT_DRAFT, wording(method, task), async (prompt) => {
    const launched = await launch(folder, method, prompt);
    if (launched) await revealPanel();
    return launched;
  });
}

function wording(method: "flower/start" | "flower/new", task: StateResult | undefined) {
  const placeHolder = "What should be done?";
  if (!task)
    return { title: "Start Task", placeHolder, prompt: "A sentence is enough: Flower asks about the rest." };
  if (method === "flower/start") {
    return {
      title: "Continue Task",
      placeHolder: "What should be added or changed?",
      prompt: `This amends “${task.title}” and goes on with it.`,
    };
  }
  const fate = task.status === "done" ? "archives" : "stops and archives";
  return { title: "New Task", placeHolder, prompt: `This ${fate} “${task.title}”.` };
}
