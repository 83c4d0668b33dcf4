/** Alerts the user, with a badge and a notification, to what they cannot see in the panel. */

import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import { showFailure } from "../commands/errors";
import type { Folder, Folders } from "../folders";
import { inert } from "../model/escaping";
import { announcement, hasEnded } from "../model/status";
import type { Panel } from "../panel/panel";
import type { StateResult } from "../protocol";
import { revealPanel, type Stage } from "../shown-task";
import type { Tasks } from "./task-tree";

export class Attention implements vscode.Disposable {
  private readonly known = new WeakMap<Folder, StateResult[]>();
  private readonly listeners: vscode.Disposable;

  constructor(
    private readonly folders: Folders,
    private readonly stage: Stage,
    private readonly panel: Pick<Panel, "visible">,
    private readonly tasks: Tasks,
  ) {
    this.listeners = vscode.Disposable.from(
      folders.onChange(() => this.count()),
      folders.onNews((news) => {
        if (news.type === "tasks") this.compare(news.folder);
        if (news.type === "problem" && !this.isInView(news.folder)) void showFailure(news.error, stage.log);
      }),
    );
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private compare(folder: Folder): void {
    const before = this.known.get(folder);
    this.known.set(folder, folder.roster.inHand);
    this.count();
    if (!before) void offerFlowersBrief(folder);
    for (const task of folder.roster.inHand) {
      const old = before?.find(({ taskId }) => taskId === task.taskId);
      if (folder.isDemo && hasEnded(old, task)) void endDemo({ folder, taskId: task.taskId });
      else if (!this.isInView(folder, task.taskId)) void this.announce(folder, old, task);
    }
  }

  /** A webview has no badge until it has been opened once, so the tree beside it carries it. */
  private count(): void {
    const open = this.folders.all
      .flatMap(({ roster }) => roster.inHand)
      .flatMap(({ questions }) => questions).length;
    this.tasks.view.badge = open ? { value: open, tooltip: t("Questions to answer: {0}", open) } : undefined;
  }

  private isInView(folder: Folder, taskId?: string): boolean {
    const shownId = this.stage.taskId ?? folder.roster.currentTaskId;
    return this.panel.visible && this.stage.shown === folder && (!taskId || taskId === shownId);
  }

  private async announce(folder: Folder, old: StateResult | undefined, task: StateResult): Promise<void> {
    const found = announcement(old, task);
    if (!found) return;
    const where = this.folders.own.length > 1 ? `${folder.root.name}: ` : "";
    if (!(await vscode.window.showInformationMessage(inert(where + found.text), found.action))) return;
    if (!this.folders.all.includes(folder)) return;
    this.stage.show(folder, task.taskId);
    await revealPanel();
  }
}

async function offerFlowersBrief(folder: Folder): Promise<void> {
  const { roster, services } = folder;
  const offered = `offered:${folder.key}`;
  if (!roster.fromFlower || services.memory.get(offered)) return;
  await services.memory.update(offered, true);
  const text = t("flower left a brief here: “{0}”. A task can go on from it.", roster.fromFlower);
  if (await vscode.window.showInformationMessage(inert(text), t("Go On From It")))
    await vscode.commands.executeCommand("flower.resume", { folder });
}

async function endDemo(target: { folder: Folder; taskId: string }): Promise<void> {
  const choice = await vscode.window.showInformationMessage(
    t("That was the demo, and nothing was paid. To run a task of your own, connect a model."),
    { title: t("Set Up"), command: "flower.setUp" },
    { title: t("Review Changes"), command: "flower.reviewChanges" },
    { title: t("Close the Demo"), command: "flower.closeDemo" },
  );
  if (choice) await vscode.commands.executeCommand(choice.command, target);
}
