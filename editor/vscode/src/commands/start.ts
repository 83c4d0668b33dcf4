/** Implements the commands that start a task from a prompt, a workflow file or the editor's selection. */

import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import type { Folder } from "../folders";
import { quotation } from "../model/escaping";
import type { Options, TaskSummary } from "../protocol";
import type { Roster } from "../server/tasks";
import { folderFor, type Hint, type Parts } from "./context";
import { askSentence, type Box, given, pathIn, waitFor } from "./dialogs";
import { launch } from "./launch";
import { askOracle, askWithoutTask } from "./task";

/** `quoted` is added to what the user types. */
export async function startIn(folder: Folder, quoted = ""): Promise<void> {
  const current = (await loadTasks(folder)).amendable;
  if (!current || (current.status === "done" && (await wantsNew(current)))) return newIn(folder, {}, quoted);
  const box = {
    title: t("Continue Task"),
    placeHolder: t("What should be added or changed?"),
    prompt: t("This amends “{0}” and goes on with it.", current.title),
  };
  await askSentence(folder, "prompt", box, (prompt) => launch({ folder }, "flower/start", prompt + quoted));
}

export async function newIn(folder: Folder, wishes: Options = {}, quoted = ""): Promise<void> {
  const current = (await loadTasks(folder)).amendable;
  // Should another client start a task meanwhile, `flower/start` amends it where `flower/new` would stop it.
  const method = current || wishes.workflow ? "flower/new" : "flower/start";
  await askSentence(folder, "prompt", newTaskBox(current), (prompt) =>
    launch({ folder }, method, prompt + quoted, wishes),
  );
}

export async function quickEditIn(folder: Folder, quoted = ""): Promise<void> {
  await loadTasks(folder);
  const box = {
    title: t("Quick Edit"),
    placeHolder: t("What should be changed?"),
    prompt: t("One worker does it, with no questions and no judge. It can be undone."),
  };
  await askSentence(folder, "prompt", box, (prompt) =>
    launch({ folder }, "flower/start", prompt + quoted, { workflow: "quick" }),
  );
}

export async function startInCopy(parts: Parts, hint: Hint): Promise<void> {
  const folder = await folderFor(parts, hint);
  await loadTasks(folder);
  const box = {
    title: t("Start Task in a Copy"),
    placeHolder: t("What should be done?"),
    prompt: t("It works in a git worktree. Your files stay as they are until you apply it."),
  };
  await askSentence(folder, "prompt", box, (prompt) =>
    launch({ folder }, "flower/new", prompt, { worktree: true }),
  );
}

async function loadTasks(folder: Folder): Promise<Roster> {
  await waitFor(t("Connecting to Flower"), () => folder.ready());
  return folder.roster;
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
      detail: t("Archive it and begin afresh. Nothing is deleted."),
      isNew: true,
    },
  ];
  const options = { title: t("Start Task"), placeHolder: t("“{0}” is done. What comes next?", task.title) };
  return (await given(vscode.window.showQuickPick(choices, options))).isNew;
}

function newTaskBox(current: TaskSummary | undefined): Box {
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

export async function runWorkflow(parts: Parts, hint: Hint): Promise<void> {
  const uri = hint instanceof vscode.Uri ? hint : await pickFile();
  const folder = await folderFor(parts, { folder: parts.folders.holding(uri) });
  const path = pathIn(folder, uri) ?? uri.fsPath;
  const name = vscode.window.showInputBox({
    title: t("Run Workflow"),
    prompt: t("Under which name does the file keep its workflow?"),
    value: (await vscode.workspace.openTextDocument(uri)).getText().match(ASSIGNED)?.[1] ?? "workflow",
    ignoreFocusOut: true,
  });
  await newIn(folder, { workflow: `${path}:${(await given(name)).trim()}` });
}

async function pickFile(): Promise<vscode.Uri> {
  const open = vscode.window.activeTextEditor?.document;
  if (open?.uri.scheme === "file" && open.fileName.endsWith(".py") && open.getText().includes("flower_ls"))
    return open.uri;
  const picked = vscode.window.showOpenDialog({ title: t("Run Workflow"), filters: { Python: ["py"] } });
  return given(picked.then((uris) => uris?.[0]));
}

export async function startWithSelection(parts: Parts): Promise<void> {
  await startIn(...(await selection(parts)));
}

export async function quickEditSelection(parts: Parts): Promise<void> {
  await quickEditIn(...(await selection(parts)));
}

export async function askAboutSelection(parts: Parts): Promise<void> {
  const [folder, quoted] = await selection(parts);
  if ((await loadTasks(folder)).currentTaskId) await askOracle(parts, { folder }, quoted);
  else await askWithoutTask(folder, quoted);
}

async function selection(parts: Parts): Promise<[Folder, string]> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new Error(t("Select some text in an editor first."));
  const { document, selections } = editor;
  const excerpts = selections.map((range) => ({
    start: range.start,
    end: range.end,
    text: document.getText(range),
  }));
  const folder = await folderFor(parts, { folder: parts.folders.holding(document.uri) });
  const file = { path: pathIn(folder, document.uri) ?? document.fileName, language: document.languageId };
  return [folder, excerpts.map((excerpt) => quotation({ ...file, ...excerpt })).join("")];
}
