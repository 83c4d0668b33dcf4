/** Hosts the side-bar panel: hands it the view, then the updates in batches, and takes its intents. */

import * as vscode from "vscode";
import type { Folder } from "../folder";
import type { Update } from "../model/view";
import { perform } from "./intents";
import type { FromPanel, ToPanel } from "./messages";
import { page } from "./page";
import { PANEL_ID } from "./reveal";

const BATCH_MS = 30;

export class Panel implements vscode.WebviewViewProvider, vscode.Disposable {
  private host: vscode.WebviewView | undefined;
  private batch: Update[] = [];
  private readonly registrations: vscode.Disposable;

  constructor(
    private readonly folder: Folder,
    private readonly extension: vscode.Uri,
  ) {
    this.registrations = vscode.Disposable.from(
      vscode.window.registerWebviewViewProvider(PANEL_ID, this),
      folder.onUpdate((update) => this.forward(update)),
    );
  }

  get visible(): boolean {
    return this.host?.visible ?? false;
  }

  resolveWebviewView(host: vscode.WebviewView): void {
    const dist = vscode.Uri.joinPath(this.extension, "dist");
    this.host = host;
    host.onDidDispose(() => {
      this.host = undefined;
    });
    host.webview.onDidReceiveMessage((message: FromPanel) => this.receive(message));
    host.webview.options = { enableScripts: true, localResourceRoots: [dist] };
    host.webview.html = page(host.webview, dist);
    this.folder.open();
  }

  dispose(): void {
    this.registrations.dispose();
  }

  private async receive(message: FromPanel): Promise<void> {
    if (message.type === "ready") {
      // A hidden page is discarded, so each showing starts from the whole view, which includes the batch.
      this.batch = [];
      this.post({ type: "view", view: this.folder.view });
    } else {
      this.post({ type: "outcome", id: message.id, outcome: await perform(this.folder, message.intent) });
    }
  }

  private forward(update: Update): void {
    if (update.type !== "entry" && update.type !== "delta") this.offerTitleActions();
    if (!this.visible || this.batch.push(update) > 1) return;
    setTimeout(() => this.post({ type: "updates", updates: this.batch.splice(0) }), BATCH_MS);
  }

  private offerTitleActions(): void {
    const { task } = this.folder.view;
    void vscode.commands.executeCommand("setContext", "flower.hasTask", task !== undefined);
    void vscode.commands.executeCommand("setContext", "flower.hasGoal", Boolean(task?.checks.length));
  }

  private post(message: ToPanel): void {
    void this.host?.webview.postMessage(message);
  }
}
