/** The entry point: wires the folders' servers to the commands and the views. */

import { config } from "@vscode/l10n";
import * as vscode from "vscode";
import { registerCommands } from "./commands/register";
import { Folders } from "./folders";
import { Installation } from "./install/installation";
import { Panel } from "./panel/panel";
import { Credentials } from "./server/credentials";
import { Stage } from "./shown-task";
import { Changes, Snapshots } from "./views/changes";
import { Attention } from "./views/notifications";
import { offerActions, StatusBar } from "./views/status-bar";
import { Tasks } from "./views/task-tree";
import { Checks } from "./views/test-explorer";

let folders: Folders | undefined;

export function activate(context: vscode.ExtensionContext): void {
  config({ contents: vscode.l10n.bundle ?? {} });
  const log = vscode.window.createOutputChannel("Flower", { log: true });
  const installation = new Installation(context, log);
  const services = {
    installation,
    credentials: new Credentials(context.secrets),
    memory: context.workspaceState,
    log,
  };
  folders = new Folders(services);
  const stage = new Stage(folders, services.memory, log);
  const panel = new Panel(stage, context.extensionUri);
  const tasks = new Tasks(folders, stage);
  const changes = new Changes(folders, stage);
  const checks = new Checks(folders);
  context.subscriptions.push(
    log,
    installation,
    stage,
    panel,
    tasks,
    changes,
    checks,
    new Snapshots(folders),
    new StatusBar(stage),
    new Attention(folders, stage, panel, tasks),
    offerActions(stage),
    registerCommands({ ...services, folders, stage, changes, checks }),
  );
  folders.open();
  stage.open();
}

export async function deactivate(): Promise<void> {
  await folders?.close();
}
