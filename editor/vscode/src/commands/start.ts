/** The commands that begin a task. */

import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import type { Folder } from "../folder";
import type { Parts } from "../parts";
import type { Options, TaskSummary } from "../protocol";
import type { Roster } from "../server/roster";
import { given, waitFor } from "./dialogs";
import { launch } from "./launch";
import { askSentence, type Box } from "./sentence";
import { folderFor, type Hint } from "./targets";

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
  await askSentence(folder, "prompt", newBox(current), (prompt) =>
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

export async function loadTasks(folder: Folder): Promise<Roster> {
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

function newBox(current: TaskSummary | undefined): Box {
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
