/** Implements the commands that start a task from a prompt, a workflow file or the editor's selection. */

import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import type { Folder } from "../folders";
import { type ContextItem, withContext } from "../model/context";
import type { StartMode } from "../panel/bridge";
import type { Options, TaskSummary } from "../protocol";
import type { StartMethod, TaskList } from "../server/tasks";
import { filesContext, pickFiles, problemsContext, selectedEditor, selectionContext } from "./attach";
import { type CommandArgs, type CommandContext, folderFor } from "./context";
import { askText, type InputOptions, orCancel, pathIn, waitFor } from "./dialogs";
import { launch } from "./launch";
import { amendmentBox, askOracle, askWithoutTask } from "./task";

export async function startIn(
  context: CommandContext,
  folder: Folder,
  items: ContextItem[] = [],
): Promise<void> {
  const current = (await loadTasks(folder)).amendable;
  const next = !current ? "new" : current.status === "done" ? await whatFollows(current) : "amend";
  if (next === "quick") return quickEditIn(context, folder, items);
  if (current && next === "amend")
    return ask(folder, amendmentBox(context, folder, current, items), "flower/start", items);
  const box = { ...newTaskBox(current), inPanel: writing(context, folder, "task", items) };
  // If another client starts a task meanwhile, `flower/start` amends it, whereas `flower/new` would stop it.
  await ask(folder, box, current ? "flower/new" : "flower/start", items);
}

export async function newTask(context: CommandContext, args: CommandArgs): Promise<void> {
  await writing(context, await folderFor(context, args), "task")("");
}

export async function quickEditIn(
  context: CommandContext,
  folder: Folder,
  items: ContextItem[] = [],
): Promise<void> {
  await loadTasks(folder);
  const box = {
    title: t("Quick Edit"),
    placeHolder: t("What should be changed?"),
    prompt: t("One worker does it, with no questions and no judge. It can be undone."),
    inPanel: writing(context, folder, "quick", items),
  };
  await ask(folder, box, "flower/start", items, { workflow: "quick" });
}

export async function startInCopy(context: CommandContext, args: CommandArgs): Promise<void> {
  const folder = await folderFor(context, args);
  await loadTasks(folder);
  const box = {
    title: t("Start Task in a Copy"),
    placeHolder: t("What should be done?"),
    prompt: t("The task works in a git worktree. Your files stay as they are until you apply it."),
    inPanel: writing(context, folder, "copy"),
  };
  await ask(folder, box, "flower/new", [], { worktree: true });
}

function ask(
  folder: Folder,
  box: InputOptions,
  method: StartMethod,
  items: ContextItem[],
  overrides?: Options,
): Promise<void> {
  folder.prepare();
  return askText(folder, "prompt", box, (text) =>
    launch({ folder }, method, withContext(text, items), overrides),
  );
}

/** Returns a function that opens the panel's page for a new task, with the text so far. */
function writing(
  { shownTask, panel }: CommandContext,
  folder: Folder,
  mode: StartMode,
  items: ContextItem[] = [],
) {
  return (text: string) => {
    if (folder !== shownTask.selected) shownTask.show(folder);
    return panel.compose({ page: "start", mode, text, items });
  };
}

async function loadTasks(folder: Folder): Promise<TaskList> {
  await waitFor(t("Connecting to Flower"), () => folder.ready());
  return folder.taskList;
}

async function whatFollows(task: TaskSummary): Promise<"amend" | "quick" | "new"> {
  const choices = [
    {
      label: `$(reply) ${t("Follow up")}`,
      detail: t("Reopen it with its brief, its goal and what it has learnt."),
      next: "amend",
    },
    {
      label: `$(zap) ${t("Quick edit")}`,
      detail: t("One worker makes a small change, and the checks run again. No judge sees it."),
      next: "quick",
    },
    {
      label: `$(add) ${t("New task")}`,
      detail: t("Archive it and start a new task. Nothing is deleted."),
      next: "new",
    },
  ] as const;
  const options = {
    title: t("Start Task"),
    placeHolder: t("What comes next? The task is done: {0}", task.title),
  };
  const offered = choices.filter(({ next }) => next !== "amend" || !task.isFinal);
  return (await orCancel(vscode.window.showQuickPick(offered, options))).next;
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
  const workflow = `${path}:${(await orCancel(name)).trim()}`;
  await ask(folder, newTaskBox((await loadTasks(folder)).amendable), "flower/new", [], { workflow });
}

async function pickFile(): Promise<vscode.Uri> {
  const open = vscode.window.activeTextEditor?.document;
  if (open?.uri.scheme === "file" && open.fileName.endsWith(".py") && open.getText().includes("flower_ls"))
    return open.uri;
  const picked = vscode.window.showOpenDialog({ title: t("Run Workflow"), filters: { Python: ["py"] } });
  return orCancel(picked.then((uris) => uris?.[0]));
}

export async function startWithSelection(context: CommandContext): Promise<void> {
  await startIn(context, ...(await selection(context)));
}

export async function quickEditSelection(context: CommandContext): Promise<void> {
  await quickEditIn(context, ...(await selection(context)));
}

export async function askAboutSelection(context: CommandContext): Promise<void> {
  const [folder, items] = await selection(context);
  const quoted = withContext("", items).text;
  if ((await loadTasks(folder)).currentTaskId) await askOracle(context, { folder }, quoted);
  else await askWithoutTask(folder, quoted);
}

async function selection(context: CommandContext): Promise<[Folder, ContextItem[]]> {
  const editor = selectedEditor();
  const folder = await folderFor(context, { folder: context.folders.holding(editor.document.uri) });
  return [folder, selectionContext(folder, editor)];
}

export function addSelection({ shownTask, panel }: CommandContext): Promise<void> {
  return panel.compose({ items: selectionContext(shownTask.folder) });
}

export function addProblems({ shownTask, panel }: CommandContext): Promise<void> {
  return panel.compose({ items: problemsContext(shownTask.folder) });
}

/** Runs from the Explorer's menu, where several files may be selected, or from the palette. */
export async function attachFile(
  { shownTask, panel }: CommandContext,
  args: CommandArgs,
  selected: unknown,
): Promise<void> {
  const uris = Array.isArray(selected) ? selected : args instanceof vscode.Uri ? [args] : undefined;
  await panel.compose({ items: uris ? filesContext(uris) : await pickFiles(shownTask.folder) });
}
