/** The entry point: wires one folder's server to the commands, the panel and the status bar. */

import * as vscode from "vscode";
import { Attention } from "./attention";
import { registerCommands } from "./commands/register";
import { Folder, preferredFolder } from "./folder";
import { Panel } from "./panel/panel";
import { StatusBar } from "./status-bar";

let folder: Folder | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Flower", { log: true });
  const root = preferredFolder();
  // VS Code restarts extensions when a window gets its first folder.
  folder = root && new Folder(root, context.workspaceState, log);
  context.subscriptions.push(log, registerCommands(folder, log));
  if (!folder) return;

  const panel = new Panel(folder, context.extensionUri);
  context.subscriptions.push(panel, new StatusBar(folder), new Attention(folder, panel));
  folder.openIfUsed();
}

export async function deactivate(): Promise<void> {
  await folder?.close();
}
