/** The shown task at a glance: its state, the checks passed and the cost. */

import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import { checksPassed, taskStanding } from "../model/standing";
import { dollars, spent } from "../model/wording";
import { REVEAL_PANEL } from "../panel/reveal";
import type { StateResult } from "../protocol";
import type { Stage } from "../stage";

export class StatusBar implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("task", vscode.StatusBarAlignment.Left);
  private readonly listener: vscode.Disposable;

  constructor(stage: Stage) {
    this.item.name = "Flower";
    this.item.command = REVEAL_PANEL;
    this.listener = stage.onUpdate(({ type }) => {
      if (type !== "entry" && type !== "delta") this.show(stage);
    });
  }

  dispose(): void {
    this.listener.dispose();
    this.item.dispose();
  }

  private show({ view: { task, problem }, caption }: Stage): void {
    if (problem) this.fill("$(debug-disconnect) Flower", [t("Not connected"), problem], true);
    else if (task) this.fill(summary(task, caption), details(task), task.questions.length > 0);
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

function summary(task: StateResult, caption: string | undefined): string {
  const { icon, label, tone } = taskStanding(task);
  const checks = task.checks.length > 0 && `${checksPassed(task)}/${task.checks.length}`;
  const facts = [label, checks, spent(task)].filter(Boolean).join(" · ");
  return `$(${icon}${tone === "busy" ? "~spin" : ""}) ${caption ? `${caption}: ` : ""}${facts}`;
}

function details(task: StateResult): string[] {
  return [
    task.title,
    task.message ?? taskStanding(task).label,
    ...(task.checks.length > 0
      ? [t("Checks passed: {0} of {1}", checksPassed(task), task.checks.length)]
      : []),
    task.budgetUsd
      ? t("Spent: {0} of {1}", spent(task), dollars(task.budgetUsd))
      : t("Spent: {0}", spent(task)),
  ];
}
