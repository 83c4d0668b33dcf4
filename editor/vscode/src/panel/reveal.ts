/** Brings the panel into view. */

import * as vscode from "vscode";

export const PANEL_ID = "flower.task";
export const REVEAL_PANEL = `${PANEL_ID}.focus`;

export async function revealPanel(): Promise<void> {
  await vscode.commands.executeCommand(REVEAL_PANEL);
}
