/** Implements the commands that start a task from a prompt, a workflow file or the editor's selection. */

import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import type { Folder } from "../folders";
import { quotation } from "../model/escaping";
import type { Options, TaskSummary } from "../protocol";
import type { TaskList } from "../server/tasks";
import { type CommandArgs, type CommandContext, folderFor } from "./context";
import { askText, type InputOptions, orCancel, pathIn, waitFor } from "./dialogs";
import { launch } from "./launch";
import { askOracle, askWithoutTask } from "./task";

/** `quoted` is added to what the user types. */
export async function startIn(folder: Folder, quoted = ""): Promise<void> {
  const current = (await loadTasks(folder)).amendable;
  if (!current || (current.status === "done" && (await wantsNew(current)))) return newIn(folder, {}, quoted);
  const box = {
    title: t("Continue Task"),
    placeHolder: t("What should be added or changed?"),
    prompt: t("This amends “{0}” and continues it.", current.title),
  };
  await askText(folder, "prompt", box, (prompt) => launch({ folder }, "flower/start", prompt + quoted));
}

export async function newIn(folder: Folder, overrides: Options = {}, quoted = ""): Promise<void> {
  const current = (await loadTasks(folder)).amendable;
  // If another client starts a task meanwhile, `flower/start` amends it, whereas `flower/new` would stop it.
  const method = current || overrides.workflow ? "flower/new" : "flower/start";
  await askText(folder, "prompt", newTaskBox(current), (prompt) =>
    launch({ folder }, method, prompt + quoted, overrides),
  );
}

export async function quickEditIn(folder: Folder, quoted = ""): Promise<void> {
  await loadTasks(folder);
  const box = {
    title: t("Quick Edit"),
    placeHolder: t("What should be changed?"),
    prompt: t("One worker does it, with no questions and no judge. It can be undone."),
  };
  await askText(folder, "prompt", box, (prompt) =>
    launch({ folder }, "flower/start", prompt + quoted, { workflow: "quick" }),
  );
}

export async function startInCopy(context: CommandContext, args: CommandArgs): Promise<void> {
  const folder = await folderFor(context, args);
  await loadTasks(folder);
  const box = {
    title: t("Start Task in a Copy"),
    placeHolder: t("What should be done?"),
    prompt: t("The task works in a git worktree. Your files stay as they are until you apply it."),
  };
  await askText(folder, "prompt", box, (prompt) =>
    launch({ folder }, "flower/new", prompt, { worktree: true }),
  );
}

async function loadTasks(folder: Folder): Promise<TaskList> {
  await waitFor(t("Connecting to Flower"), () => folder.ready());
  return folder.taskList;
}

async function wantsNew(task: TaskSummary): Promise<boolean> {
  const choices = [
    {
      label: `$(reply) ${t("Follow up")}`,
      detail: t("Reopen it with its brief, its goal and what it has learnt."),
      isNew: false,
    },
    {
      label: `$(add) ${t("New task")}`,
      detail: t("Archive it and start a new task. Nothing is deleted."),
      isNew: true,
    },
  ];
  const options = { title: t("Start Task"), placeHolder: t("“{0}” is done. What comes next?", task.title) };
  return (await orCancel(vscode.window.showQuickPick(choices, options))).isNew;
}

function newTaskBox(current: TaskSummary | undefined): InputOptions {
  const placeHolder = t("What should be done?");
  if (!current)
    return {
      title: t("Start Task"),
      placeHolder,
      prompt: t("A sentence is enough: Flower asks about the rest."),
    };
  const prompt =
    current.status === "done"
      ? t("This archives “{0}”.", current.title)
      : t("This stops and archives “{0}”.", current.title);
  return { title: t("New Task"), placeHolder, prompt };
}

const ASSIGNED = /^(\w+)\s*(?::[^=\n]+)?=\s*(?:\w+\.)*Workflow\(/m;

export async function runWorkflow(context: CommandContext, args: CommandArgs): Promise<void> {
  const uri = args instanceof vscode.Uri ? args : await pickFile();
  const folder = await folderFor(context, { folder: context.folders.holding(uri) });
  const path = pathIn(folder, uri) ?? uri.fsPath;
  const name = vscode.window.showInputBox({
    title: t("Run Workflow"),
    prompt: t("Which variable in the file holds the workflow?"),
    value: (await vscode.workspace.openTextDocument(uri)).getText().match(ASSIGNED)?.[1] ?? "workflow",
    ignoreFocusOut: true,
  });
  await newIn(folder, { workflow: `${path}:${(await orCancel(name)).trim()}` });
}

async function pickFile(): Promise<vscode.Uri> {
  const open = vscode.window.activeTextEditor?.document;
  if (open?.uri.scheme === "file" && open.fileName.endsWith(".py") && open.getText().includes("flower_ls"))
    return open.uri;
  const picked = vscode.window.showOpenDialog({ title: t("Run Workflow"), filters: { Python: ["py"] } });
  return orCancel(picked.then((uris) => uris?.[0]));
}

export async function startWithSelection(context: CommandContext): Promise<void> {
  await startIn(...(await selection(context)));
}

export async function quickEditSelection(context: CommandContext): Promise<void> {
  await quickEditIn(...(await selection(context)));
}

export async function askAboutSelection(context: CommandContext): Promise<void> {
  const [folder, quoted] = await selection(context);
  if ((await loadTasks(folder)).currentTaskId) await askOracle(context, { folder }, quoted);
  else await askWithoutTask(folder, quoted);
}

async function selection(context: CommandContext): Promise<[Folder, string]> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new Error(t("Select some text in an editor first."));
  const { document, selections } = editor;
  const excerpts = selections.map((range) => ({
    start: range.start,
    end: range.end,
    text: document.getText(range),
  }));
  const folder = await folderFor(context, { folder: context.folders.holding(document.uri) });
  const file = { path: pathIn(folder, document.uri) ?? document.fileName, language: document.languageId };
  return [folder, excerpts.map((excerpt) => quotation({ ...file, ...excerpt })).join("")];
}
