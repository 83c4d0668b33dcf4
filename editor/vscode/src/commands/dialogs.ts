/**
 * Provides the dialogs that commands share. Cancelling one throws a CancellationError, which is not reported.
 */

import { isAbsolute, relative, sep } from "node:path";
import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import type { Folder } from "../folders";
import { escapeLinks } from "../model/escaping";
import { revealPanel } from "../shown-task";

const LISTED = 12;

export async function orCancel<T>(answer: Thenable<T | undefined>): Promise<T> {
  const value = await answer;
  if (value === undefined) throw new vscode.CancellationError();
  return value;
}

export function confirm(question: string, detail: string, ...choices: string[]): Promise<string> {
  return orCancel(vscode.window.showWarningMessage(question, { modal: true, detail }, ...choices));
}

export async function waitFor<T>(title: string, work: () => Promise<T>): Promise<T> {
  return vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title }, work);
}

export async function waitOrCancel<T>(
  title: string,
  work: (cancel: vscode.CancellationToken) => Promise<T>,
): Promise<T> {
  const options = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
  return vscode.window.withProgress(options, (_, cancel) =>
    work(cancel).catch((error: unknown) => {
      throw cancel.isCancellationRequested ? new vscode.CancellationError() : error;
    }),
  );
}

export function listed(paths: string[], separator = "\n"): string {
  const rest = paths.length - LISTED;
  return [...paths.slice(0, LISTED), ...(rest > 0 ? [t("and {0} more", rest)] : [])].join(separator);
}

export interface InputOptions {
  title: string;
  placeHolder: string;
  prompt: string;
}

/** Shows an input box. Its text is kept as a draft for the next time, unless `use` succeeds. */
export async function askText(
  { services: { memory }, key }: Folder,
  name: "prompt" | "question",
  box: InputOptions,
  use: (input: string) => Promise<boolean>,
): Promise<void> {
  const draft = `draft:${name}:${key}`;
  const options = {
    ...box,
    prompt: escapeLinks(box.prompt),
    value: memory.get<string>(draft),
    ignoreFocusOut: true,
    // VS Code calls this on every keystroke, so the draft also survives Escape and a reload.
    validateInput: (text: string) => void memory.update(draft, text || undefined),
  };
  const input = (await orCancel(vscode.window.showInputBox(options))).trim();
  await memory.update(draft, input || undefined);
  if (!input || !(await use(input))) return;
  await memory.update(draft, undefined);
  await revealPanel();
}

/** Offers to save the folder's unsaved files, because agents and checks see only what is on disk. */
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

/** Returns the file's path relative to the folder's root, or undefined if it is outside. */
export function pathIn(folder: Folder, uri: vscode.Uri): string | undefined {
  const path = relative(folder.root.uri.fsPath, uri.fsPath).split(sep);
  return uri.scheme !== "file" || path[0] === ".." || isAbsolute(path.join(sep)) ? undefined : path.join("/");
}
