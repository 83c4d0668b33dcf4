/** Runs a workflow that the user has written in a Python file. */

import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import type { Parts } from "../parts";
import { given } from "./dialogs";
import { pathIn } from "./saving";
import { newIn } from "./start";
import { folderFor, type Hint } from "./targets";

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
