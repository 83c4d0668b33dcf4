/** The dialogs that commands share. Calling one off throws a CancellationError, which ends the command quietly. */

import { t } from "@vscode/l10n";
import * as vscode from "vscode";

const LISTED = 12;

export async function given<T>(answer: Thenable<T | undefined>): Promise<T> {
  const value = await answer;
  if (value === undefined) throw new vscode.CancellationError();
  return value;
}

export function confirm(question: string, detail: string, ...choices: string[]): Promise<string> {
  return given(vscode.window.showWarningMessage(question, { modal: true, detail }, ...choices));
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
