/**
 * Shows the checks of the tracked tasks in the Test Explorer. Each verdict and each `flower/verify` is a test
 * run.
 */

import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import { offerToSave } from "../commands/dialogs";
import type { Folder, Folders } from "../folders";
import { escapeIcons } from "../model/escaping";
import { messageOf } from "../model/format";
import { remarkLabels } from "../model/status";
import type { CheckResult, StateResult } from "../protocol";

/** A task's test item. Its children are the task's checks, under their own ids. */
interface Suite {
  folder: Folder;
  taskId: string;
  item: vscode.TestItem;
  /** The goal and the verdict that were last shown, as JSON. */
  goal?: string;
  verdict?: string;
  stale?: boolean;
}

export class TestExplorer implements vscode.Disposable {
  private readonly suites = new Map<string, Suite>();
  private readonly listeners: vscode.Disposable;
  private testing: { controller: vscode.TestController; profile: vscode.TestRunProfile } | undefined;

  constructor(private readonly folders: Folders) {
    this.listeners = vscode.Disposable.from(
      folders.onChange(() => this.update()),
      folders.onEvent(({ type }) => type === "tasks" && this.update()),
    );
  }

  /** Runs a task's checks, or some of them, as if from the Test Explorer. */
  async run(folder: Folder, task: StateResult, checkIds?: string[]): Promise<CheckResult[]> {
    const suite = this.suiteOf(folder, task);
    const items = childrenOf(suite.item).filter(({ id }) => checkIds?.includes(id) ?? true);
    const run = this.controller.createTestRun(
      new vscode.TestRunRequest(items, undefined, this.testing?.profile),
    );
    try {
      return await this.verify(run, suite, items);
    } finally {
      run.end();
    }
  }

  dispose(): void {
    this.listeners.dispose();
    this.testing?.controller.dispose();
  }

  /** Created on first use, so that the Testing view does not appear in a window without checks. */
  private get controller(): vscode.TestController {
    if (!this.testing) {
      const controller = vscode.tests.createTestController("flower", "Flower");
      const run = (request: vscode.TestRunRequest) => this.runRequested(request);
      const profile = controller.createRunProfile(t("Run Checks"), vscode.TestRunProfileKind.Run, run, true);
      this.testing = { controller, profile };
    }
    return this.testing.controller;
  }

  private update(): void {
    const shown = this.folders.all.flatMap((folder) =>
      folder.taskList.tracked
        .filter(({ checks }) => checks.length > 0)
        .map((task) => this.suiteOf(folder, task)),
    );
    for (const [id, suite] of this.suites) {
      if (shown.includes(suite)) continue;
      this.suites.delete(id);
      this.controller.items.delete(id);
    }
  }

  private suiteOf(folder: Folder, task: StateResult): Suite {
    const id = `${folder.key} ${task.taskId}`;
    const uri = vscode.Uri.file(task.paths.goal);
    let suite = this.suites.get(id);
    if (suite?.item.uri?.path !== uri.path) suite = undefined;
    if (!suite) {
      suite = {
        folder,
        taskId: task.taskId,
        item: this.controller.createTestItem(id, escapeIcons(task.title), uri),
      };
      this.suites.set(id, suite);
      this.controller.items.add(suite.item);
    }
    suite.item.description = this.folders.all.length > 1 ? folder.root.name : undefined;
    this.listChecks(suite, task);
    this.showVerdict(suite, task);
    return suite;
  }

  private listChecks(suite: Suite, { checks }: StateResult): void {
    if (suite.goal === JSON.stringify(checks)) return;
    suite.goal = JSON.stringify(checks);
    const items = checks.map((check, index) => {
      const item =
        suite.item.children.get(check.id) ??
        this.controller.createTestItem(check.id, check.text, suite.item.uri);
      item.label = escapeIcons(check.text);
      item.range = new vscode.Range(check.line - 1, 0, check.line - 1, 0);
      item.sortText = String(index).padStart(5, "0");
      item.description = check.unverifiable ?? (check.run ? undefined : t("decided by the judge"));
      return item;
    });
    suite.item.children.replace(items);
  }

  private showVerdict(suite: Suite, { verdict }: StateResult): void {
    if (!verdict) return;
    const ruling = JSON.stringify([verdict.round, verdict.goalRevision, verdict.tree, verdict.state]);
    if (suite.verdict !== ruling) {
      suite.verdict = ruling;
      const request = new vscode.TestRunRequest([suite.item], undefined, undefined, false, true);
      const run = this.controller.createTestRun(request, t("Verdict of round {0}", verdict.round), false);
      for (const result of verdict.checks) report(run, suite.item.children.get(result.id), result);
      run.end();
    }
    if (verdict.stale && !suite.stale) this.controller.invalidateTestResults(suite.item);
    suite.stale = verdict.stale;
  }

  private async runRequested(request: vscode.TestRunRequest): Promise<void> {
    const run = this.controller.createTestRun(request);
    const isIn = (list: readonly vscode.TestItem[], item: vscode.TestItem) =>
      list.some((one) => one === item || one === item.parent);
    const isWanted = (item: vscode.TestItem) =>
      (!request.include || isIn(request.include, item)) && !isIn(request.exclude ?? [], item);
    for (const suite of [...this.suites.values()]) {
      const items = childrenOf(suite.item).filter(isWanted);
      if (items.length === 0 || run.token.isCancellationRequested) continue;
      await this.verify(run, suite, items).catch((error: unknown) =>
        suite.folder.services.log.warn(messageOf(error)),
      );
    }
    run.end();
  }

  private async verify(
    run: vscode.TestRun,
    { folder, taskId, item: parent }: Suite,
    items: vscode.TestItem[],
  ): Promise<CheckResult[]> {
    try {
      await offerToSave(folder);
      for (const item of items) run.started(item);
      const { checks } = await folder.request(
        "flower/verify",
        { taskId, checkIds: items.map(({ id }) => id) },
        run.token,
      );
      for (const result of checks) report(run, parent.children.get(result.id), result);
      return checks;
    } catch (error) {
      if (run.token.isCancellationRequested || error instanceof vscode.CancellationError)
        throw new vscode.CancellationError();
      for (const item of items) run.errored(item, new vscode.TestMessage(messageOf(error)));
      throw error;
    }
  }
}

function childrenOf(item: vscode.TestItem): vscode.TestItem[] {
  return Array.from(item.children, ([, child]) => child);
}

function report(run: vscode.TestRun, item: vscode.TestItem | undefined, result: CheckResult): void {
  if (!item) return;
  const { state, reason, run: command, output, durationS } = result;
  const details = [reason, remarkLabels(result).join(", "), command && `$ ${command}`, output?.trimEnd()]
    .filter(Boolean)
    .join("\n");
  run.appendOutput(`${result.text}\n${details}\n\n`.replace(/\r?\n/g, "\r\n"), undefined, item);
  const duration = durationS === undefined ? undefined : durationS * 1000;
  if (state === "achieved") run.passed(item, duration);
  else if (state === "not_achieved") run.failed(item, new vscode.TestMessage(details), duration);
  else run.skipped(item);
}
