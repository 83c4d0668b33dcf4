/** Calls the user to a hidden panel when a question opens, a task ends or its server is lost. */

import * as vscode from "vscode";
import type { Folder } from "./folder";
import { isActive, taskStanding } from "./model/standing";
import type { View } from "./model/view";
import { counted, firstLine, inert, spent } from "./model/wording";
import type { Panel } from "./panel/panel";
import { revealPanel } from "./panel/reveal";

export class Attention implements vscode.Disposable {
  // A webview has no badge until it has been opened once; this empty view in the same container has.
  private readonly badged = vscode.window.createTreeView<vscode.TreeItem>("flower.welcome", {
    treeDataProvider: { getChildren: () => [], getTreeItem: (item) => item },
  });
  private readonly listener: vscode.Disposable;

  constructor(folder: Folder, panel: Panel) {
    let before = folder.view;
    this.listener = folder.onUpdate(({ type }) => {
      if (type === "entry" || type === "delta") return;
      const open = folder.view.task?.questions.length ?? 0;
      this.badged.badge = open
        ? { value: open, tooltip: `${counted(open, "question")} to answer` }
        : undefined;
      if (!panel.visible) void announce(before, folder.view);
      before = folder.view;
    });
  }

  dispose(): void {
    this.listener.dispose();
    this.badged.dispose();
  }
}

async function announce(before: View, now: View): Promise<void> {
  const found = news(before, now);
  if (found && (await vscode.window.showInformationMessage(inert(found.text), found.action)))
    await revealPanel();
}

function news(before: View, { task, problem }: View): { text: string; action: string } | undefined {
  if (!task) return undefined;
  if (problem) return before.problem ? undefined : { text: problem, action: "Show" };
  const known = before.task?.taskId === task.taskId ? before.task : undefined;
  const question = task.questions.find(
    ({ questionId }) => !known?.questions.some((old) => old.questionId === questionId),
  );
  if (question?.proposal)
    return { text: `The goal of “${task.title}” is ready for your approval.`, action: "Review" };
  if (question) return { text: `Flower asks: ${firstLine(question.text)}`, action: "Answer" };
  if (known && isActive(known) && !isActive(task) && task.reason !== "user") {
    return { text: `${taskStanding(task).label}: ${task.title} (${spent(task)})`, action: "Show" };
  }
  return undefined;
}
