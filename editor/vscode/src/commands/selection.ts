/** The commands of the editor's menu, which quote the selection. */

import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import type { Folder } from "../folder";
import type { Parts } from "../parts";
import { askOracle, askWithoutTask } from "./oracle";
import { quotation } from "./quotation";
import { pathIn } from "./saving";
import { loadTasks, quickEditIn, startIn } from "./start";
import { folderFor } from "./targets";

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
