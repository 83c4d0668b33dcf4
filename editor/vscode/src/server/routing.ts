/** Makes the commands in a server's lenses and code actions say which folder they belong to. */

import * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient/node";

export const FORWARD = "flower.forward";

/** One of the server's commands, whose names may also be those of the extension's. */
export interface Forwarded {
  folder: string;
  command: string;
  params: Record<string, unknown>;
}

export function routing(root: vscode.WorkspaceFolder): Middleware {
  const route = (command: vscode.Command | undefined) => {
    if (!command?.command.startsWith("flower.")) return;
    const forwarded: Forwarded = {
      folder: root.uri.toString(),
      command: command.command,
      params: command.arguments?.[0] ?? {},
    };
    command.command = FORWARD;
    command.arguments = [forwarded];
  };
  return {
    provideCodeLenses: async (document, cancel, next) => {
      const lenses = await next(document, cancel);
      for (const lens of lenses ?? []) route(lens.command);
      return lenses;
    },
    provideCodeActions: async (document, range, context, cancel, next) => {
      const actions = await next(document, range, context, cancel);
      for (const action of actions ?? [])
        route(action instanceof vscode.CodeAction ? action.command : action);
      return actions;
    },
  };
}
