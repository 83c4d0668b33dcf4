/** Carries out what the user does in the panel. */

import * as vscode from "vscode";
import { openFile } from "../commands/goal";
import { launch } from "../commands/launch";
import { openSettings } from "../commands/register";
import type { Folder } from "../folder";
import { messageOf } from "../model/wording";
import type { Intent, Outcome } from "./messages";

export async function perform(folder: Folder, intent: Intent): Promise<Outcome> {
  try {
    switch (intent.type) {
      case "start":
        return { done: await launch(folder, "flower/start", intent.prompt) };
      case "answer":
        await folder.request("flower/answer", intent.params);
        break;
      case "open":
        await openFile(folder, intent.path, intent.line);
        break;
      case "command":
        await vscode.commands.executeCommand(`flower.${intent.name}`);
        break;
      case "reconnect":
        folder.open();
        break;
      case "settings":
        await openSettings();
        break;
    }
    return { done: true };
  } catch (error) {
    folder.log.error(`${intent.type}: ${messageOf(error)}`);
    return { done: false, error: messageOf(error) };
  }
}
