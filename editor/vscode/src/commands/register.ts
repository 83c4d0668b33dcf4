/** Registers the extension's commands. */

import * as vscode from "vscode";
import { FORWARD, type Forwarded } from "../server/connection";
import { applyCopy, redo, revertFile, reviewChanges, undo } from "./changes";
import { type CommandArgs, type CommandContext, folderFor, taskFor } from "./context";
import { showCost } from "./cost";
import { closeDemo, tryDemo } from "./demo";
import { OPEN_SETTINGS, showError } from "./errors";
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

type Command = (context: CommandContext, args: CommandArgs, selected?: unknown) => unknown;

const COMMANDS: Record<string, Command> = {
  start: async (context, args) => startIn(await folderFor(context, args)),
  new: async (context, args) => newIn(await folderFor(context, args)),
  quickEdit: async (context, args) => quickEditIn(await folderFor(context, args)),
  startInCopy,
  runWorkflow,
  startWithSelection,
  quickEditSelection,
  askAboutSelection,
  showTask,
  resume: resumeTask,
  stop: stopTask,
  oracle: (context, args) => askOracle(context, args),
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

/** The server's commands that the extension handles itself instead of sending them back. */
const SERVER_COMMAND_OVERRIDES: Record<string, Command> = {
  "flower.resume": resumeTask,
  "flower.showCost": showCost,
  "flower.verify": async (context, args) => {
    const { folder, task } = await taskFor(context, args);
    await context.checks.run(folder, task, args.checkIds);
  },
};

export function registerCommands(context: CommandContext): vscode.Disposable {
  const guarded = async (action: () => unknown) => {
    try {
      return await action();
    } catch (error) {
      void showError(error, context.log);
      return undefined;
    }
  };
  return vscode.Disposable.from(
    ...Object.entries(COMMANDS).map(([name, command]) =>
      vscode.commands.registerCommand(`flower.${name}`, (args?: CommandArgs, selected?: unknown) =>
        guarded(() => command(context, args ?? {}, selected)),
      ),
    ),
    vscode.commands.registerCommand(FORWARD, (forwarded: Forwarded) =>
      guarded(() => forward(context, forwarded)),
    ),
  );
}

export async function openSettings(): Promise<void> {
  await vscode.commands.executeCommand(...OPEN_SETTINGS);
}

function forward(context: CommandContext, { folder: key, command, params }: Forwarded): unknown {
  const folder = context.folders.find(key);
  const override = SERVER_COMMAND_OVERRIDES[command];
  return folder && (override ? override(context, { ...params, folder }) : folder.execute(command, params));
}
