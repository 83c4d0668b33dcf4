/** The task at a glance: its state, the checks passed and the cost. */

import * as vscode from "vscode";
import type { Folder } from "./folder";
import { checksPassed, taskStanding } from "./model/standing";
import type { View } from "./model/view";
import { dollars, spent } from "./model/wording";
import { REVEAL_PANEL } from "./panel/reveal";
import type { StateResult } from "./protocol";

export class StatusBar implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("task", vscode.StatusBarAlignment.Left);
  private readonly listener: vscode.Disposable;

  constructor(folder: Folder) {
    this.item.name = "Flower";
    this.item.command = REVEAL_PANEL;
    this.listener = folder.onUpdate(({ type }) => {
      if (type !== "entry" && type !== "delta") this.show(folder.view);
    });
  }

  dispose(): void {
    this.listener.dispose();
    this.item.dispose();
  }

  private show({ task, problem }: View): void {
    if (problem) this.fill("$(debug-disconnect) Flower", ["Not connected", problem], true);
    else if (task) this.fill(summary(task), details(task), task.questions.length > 0);
    else this.item.hide();
  }

  private fill(text: string, lines: string[], needsUser: boolean): void {
    this.item.text = text;
    // A plain string, since a title or a message must not be read as Markdown.
    this.item.tooltip = lines.join("\n");
    this.item.accessibilityInformation = { label: `Flower: ${lines.join(", ")}`, role: "button" };
    this.item.backgroundColor = needsUser
      ? new vscode.ThemeColor("statusBarItem.warningBackground")
      : undefined;
    this.item.show();
  }
}

function summary(task: StateResult): string {
  const { icon, label, tone } = taskStanding(task);
  const checks = task.checks.length > 0 && `${checksPassed(task)}/${task.checks.length}`;
  return [`$(${icon}${tone === "busy" ? "~spin" : ""}) ${label}`, checks, spent(task)]
    .filter(Boolean)
    .join(" · ");
}

function details(task: StateResult): string[] {
  return [
    task.title,
    task.message ?? taskStanding(task).label,
    ...(task.checks.length > 0 ? [`${checksPassed(task)} of ${task.checks.length} checks passed`] : []),
    `${spent(task)} spent${task.budgetUsd ? ` of ${dollars(task.budgetUsd)}` : ""}`,
  ];
}
