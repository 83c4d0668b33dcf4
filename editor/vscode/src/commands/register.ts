/** The table of commands, and the one place where their failures are shown. */

import * as vscode from "vscode";
import type { Folder } from "../folder";
import { inert, messageOf } from "../model/wording";
import { ServerNotFound } from "../server/locate";
import { editGoal } from "./goal";
import { askOracle } from "./oracle";
import { newTask, resumeTask, startTask, stopTask } from "./task";

const COMMANDS = {
  "flower.start": startTask,
  "flower.resume": resumeTask,
  "flower.new": newTask,
  "flower.stop": stopTask,
  "flower.oracle": askOracle,
  "flower.editGoal": editGoal,
} satisfies Record<string, (folder: Folder) => Promise<void>>;

export function registerCommands(
  folder: Folder | undefined,
  log: vscode.LogOutputChannel,
): vscode.Disposable {
  const commands = Object.entries(COMMANDS).map(([id, run]) =>
    vscode.commands.registerCommand(id, async () => {
      try {
        if (!folder) throw new Error("Flower works on a project. Open its folder first.");
        await run(folder);
      } catch (error) {
        log.error(`${id}: ${messageOf(error)}`);
        void showFailure(error, log);
      }
    }),
  );
  return vscode.Disposable.from(
    ...commands,
    vscode.commands.registerCommand("flower.showLog", () => log.show()),
  );
}

export async function openSettings(): Promise<void> {
  await vscode.commands.executeCommand("workbench.action.openSettings", "@ext:flower-ls.flower-ls");
}

async function showFailure(error: unknown, log: vscode.LogOutputChannel): Promise<void> {
  const remedy =
    error instanceof ServerNotFound
      ? { title: "Open Settings", run: openSettings }
      : { title: "Show Log", run: () => log.show() };
  if (await vscode.window.showErrorMessage(inert(messageOf(error)), remedy.title)) await remedy.run();
}
