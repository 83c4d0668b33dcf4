/** Offers to save a folder's unsaved files, since agents and checks see only what is on the disk. */

import { isAbsolute, relative, sep } from "node:path";
import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import type { Folder } from "../folder";
import { confirm, listed } from "./dialogs";

export async function offerToSave(folder: Folder): Promise<void> {
  const dirty = vscode.workspace.textDocuments.filter(({ isDirty, uri }) => isDirty && pathIn(folder, uri));
  if (dirty.length === 0) return;
  const save = t("Save All");
  const names = listed(dirty.map(({ uri }) => pathIn(folder, uri) ?? ""));
  const detail = `${t("Flower sees only what is on the disk.")}\n\n${names}`;
  if ((await confirm(t("Save your changes first?"), detail, save, t("Go On Without Saving"))) !== save)
    return;
  for (const document of dirty) {
    if (document.isDirty && !(await document.save()))
      throw new Error(t("{0} could not be saved.", document.fileName));
  }
}

/** The file's path from the folder's root, if it lies there. */
export function pathIn(folder: Folder, uri: vscode.Uri): string | undefined {
  const path = relative(folder.root.uri.fsPath, uri.fsPath).split(sep);
  return uri.scheme !== "file" || path[0] === ".." || isAbsolute(path.join(sep)) ? undefined : path.join("/");
}
