/** Tells the `when` clauses of package.json how the shown task stands. */

import * as vscode from "vscode";
import { isActive } from "../model/standing";
import type { Stage } from "../stage";

export function offerActions(stage: Stage): vscode.Disposable {
  const told = new Map<string, boolean>();
  return stage.onUpdate(({ type }) => {
    if (type === "entry" || type === "delta") return;
    const { task } = stage.view;
    const facts = {
      hasTask: task !== undefined,
      hasGoal: Boolean(task?.checks.length),
      isActive: task !== undefined && isActive(task),
      hasCopy: task?.copy !== undefined,
      showsDemo: stage.shown?.isDemo === true,
    };
    for (const [name, holds] of Object.entries(facts)) {
      if (told.get(name) !== holds)
        void vscode.commands.executeCommand("setContext", `flower.${name}`, holds);
      told.set(name, holds);
    }
  });
}
