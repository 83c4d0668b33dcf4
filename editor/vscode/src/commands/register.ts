/** Registers the extension's commands. */

import * as vscode from "vscode";
import { FORWARD, type Forwarded } from "../server/connection";
import { applyCopy, redo, revertFile, reviewChanges, undo } from "./changes";
import { folderFor, type Hint, type Parts, taskFor } from "./context";
import { showCost } from "./cost";
import { closeDemo, tryDemo } from "./demo";
import { OPEN_SETTINGS, showFailure } from "./errors";
import { doctor, getStarted, installServer, setUp } from "./setup";
import {
  askAboutSelection,
  newIn,
  quickEditIn,
  quickEditSelection,
  runWorkflow,
  startIn,
  startInCopy,
  startWithSelection,
} from "./start";
import { askOracle, editGoal, resumeTask, runChecks, showTask, stopTask } from "./task";

type Command = (parts: Parts, hint: Hint, selected?: unknown) => unknown;

const COMMANDS: Record<string, Command> = {
  start: async (parts, hint) => startIn(await folderFor(parts, hint)),
  new: async (parts, hint) => newIn(await folderFor(parts, hint)),
  quickEdit: async (parts, hint) => quickEditIn(await folderFor(parts, hint)),
  startInCopy,
  runWorkflow,
  startWithSelection,
  quickEditSelection,
  askAboutSelection,
  showTask,
  resume: resumeTask,
  stop: stopTask,
  oracle: (parts, hint) => askOracle(parts, hint),
  editGoal,
  runChecks,
  reviewChanges,
  closeChanges: ({ changes }) => changes.close(),
  undo,
  redo,
  revertFile,
  applyCopy,
  showCost,
  install: installServer,
  setUp,
  doctor,
  demo: tryDemo,
  closeDemo,
  getStarted,
  showLog: ({ log }) => log.show(),
};

/** The server's commands that have more to them here than being sent back. */
const IN_PLACE_OF: Record<string, Command> = {
  "flower.resume": resumeTask,
  "flower.showCost": showCost,
  "flower.verify": async (parts, hint) => {
    const { folder, task } = await taskFor(parts, hint);
    await parts.checks.run(folder, task, hint.checkIds);
  },
};

export function registerCommands(parts: Parts): vscode.Disposable {
  const guarded = async (action: () => unknown) => {
    try {
      return await action();
    } catch (error) {
      void showFailure(error, parts.log);
      return undefined;
    }
  };
  return vscode.Disposable.from(
    ...Object.entries(COMMANDS).map(([name, command]) =>
      vscode.commands.registerCommand(`flower.${name}`, (hint?: Hint, selected?: unknown) =>
        guarded(() => command(parts, hint ?? {}, selected)),
      ),
    ),
    vscode.commands.registerCommand(FORWARD, (forwarded: Forwarded) =>
      guarded(() => forward(parts, forwarded)),
    ),
  );
}

export async function openSettings(): Promise<void> {
  await vscode.commands.executeCommand(...OPEN_SETTINGS);
}

function forward(parts: Parts, { folder: key, command, params }: Forwarded): unknown {
  const folder = parts.folders.find(key);
  const own = IN_PLACE_OF[command];
  return folder && (own ? own(parts, { ...params, folder }) : folder.execute(command, params));
}
