/**
 * Puts the panel in the side bar, connects it to the shown task, and performs the user's actions in VS Code.
 */

import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import * as vscode from "vscode";
import { offerToSave } from "../commands/dialogs";
import { launch, resume } from "../commands/launch";
import { openSettings } from "../commands/register";
import { openFile } from "../commands/task";
import type { AnswerParams, StateResult } from "../protocol";
import { PANEL_ID, type ShownTask } from "../shown-task";
import { Bridge, type FromPanel, type Intent, type Outcome } from "./bridge";
import { page } from "./html";

export class Panel implements vscode.WebviewViewProvider, vscode.Disposable {
  private host: vscode.WebviewView | undefined;
  private readonly bridge: Bridge;
  private readonly registrations: vscode.Disposable;

  constructor(
    private readonly shownTask: ShownTask,
    private readonly extension: vscode.Uri,
  ) {
    this.bridge = new Bridge({
      view: () => shownTask.view,
      post: (message) => void this.host?.webview.postMessage(message),
      perform: (intent, cancelled) => perform(shownTask, intent, cancelled),
      report: (problem) => shownTask.log.error(problem),
    });
    // Switching to another view must not lose the scroll position or an answer from the oracle.
    const webviewOptions = { retainContextWhenHidden: true };
    this.registrations = vscode.Disposable.from(
      vscode.window.registerWebviewViewProvider(PANEL_ID, this, { webviewOptions }),
      vscode.window.onDidChangeWindowState(() => this.reportVisibility()),
      shownTask.onUpdate((update) => {
        if (update.type === "attached" || update.type === "empty") this.caption();
        this.bridge.forward(update);
      }),
    );
  }

  get visible(): boolean {
    return this.host?.visible ?? false;
  }

  resolveWebviewView(host: vscode.WebviewView): void {
    const { webview } = host;
    const dist = vscode.Uri.joinPath(this.extension, "dist");
    this.host = host;
    host.onDidDispose(() => {
      this.host = undefined;
      this.bridge.reset();
    });
    host.onDidChangeVisibility(() => this.reportVisibility());
    webview.onDidReceiveMessage((message: FromPanel) => this.bridge.receive(message));
    webview.options = { enableScripts: true, localResourceRoots: [dist] };
    webview.html = page({
      assets: webview.asWebviewUri(dist).toString(),
      origin: webview.cspSource,
      nonce: randomUUID(),
      language: vscode.env.language,
      translations: vscode.l10n.bundle,
    });
    this.caption();
    this.reportVisibility();
    this.shownTask.open();
  }

  dispose(): void {
    this.registrations.dispose();
  }

  private caption(): void {
    if (this.host) this.host.description = this.shownTask.caption;
  }

  private reportVisibility(): void {
    const { focused, active } = vscode.window.state;
    this.bridge.setVisibility(this.visible, focused && active);
  }
}

async function perform(shownTask: ShownTask, intent: Intent, cancelled: AbortSignal): Promise<Outcome> {
  const { task } = shownTask.view;
  switch (intent.type) {
    case "request": {
      if (dependsOnGoalFile(intent, task) && !(await saved(shownTask))) return { done: false };
      const source = new vscode.CancellationTokenSource();
      cancelled.addEventListener("abort", () => source.cancel());
      return { done: true, result: await shownTask.request(intent.method, intent.params, source.token) };
    }
    case "start":
      return { done: await launch(shownTask, "flower/start", intent.prompt) };
    case "resume":
      return { done: task?.taskId === intent.taskId && (await resume(shownTask, task, intent.message)) };
    case "open":
      await openFile(shownTask, task?.copy ? resolve(task.copy, intent.path) : intent.path, intent.line);
      break;
    case "command": {
      const { name, taskId } = intent;
      await vscode.commands.executeCommand(`flower.${name}`, ...(taskId ? [{ taskId }] : []));
      break;
    }
    case "showCurrent":
      shownTask.follow();
      break;
    case "reconnect":
      shownTask.open();
      break;
    case "settings":
      await openSettings();
      break;
  }
  return { done: true };
}

/** The server reads goal.md from disk, so it would ignore an unsaved edit. */
function dependsOnGoalFile({ method, params }: Intent & { type: "request" }, task?: StateResult): boolean {
  if (method !== "flower/answer") return false;
  const { questionId, option } = params as AnswerParams;
  const kind = task?.questions.find((question) => question.questionId === questionId)?.kind;
  return option === "amend" || (kind === "approval" && option !== undefined);
}

async function saved(shownTask: ShownTask): Promise<boolean> {
  try {
    await offerToSave(shownTask.folder);
    return true;
  } catch (error) {
    if (error instanceof vscode.CancellationError) return false;
    throw error;
  }
}
