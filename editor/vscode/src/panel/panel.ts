/** Puts the panel in the side bar, and joins it to the task that is on show. */

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { Stage } from "../stage";
import { Bridge } from "./bridge";
import { perform } from "./intents";
import type { FromPanel } from "./messages";
import { page } from "./page";
import { PANEL_ID } from "./reveal";

export class Panel implements vscode.WebviewViewProvider, vscode.Disposable {
  private host: vscode.WebviewView | undefined;
  private readonly bridge: Bridge;
  private readonly registrations: vscode.Disposable;

  constructor(
    private readonly stage: Stage,
    private readonly extension: vscode.Uri,
  ) {
    this.bridge = new Bridge({
      view: () => stage.view,
      post: (message) => void this.host?.webview.postMessage(message),
      perform: (intent, cancelled) => perform(stage, intent, cancelled),
      report: (problem) => stage.log.error(problem),
    });
    // A look at another view must not cost the place in the timeline, or an answer of the oracle.
    const webviewOptions = { retainContextWhenHidden: true };
    this.registrations = vscode.Disposable.from(
      vscode.window.registerWebviewViewProvider(PANEL_ID, this, { webviewOptions }),
      vscode.window.onDidChangeWindowState(() => this.reportSight()),
      stage.onUpdate((update) => {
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
    host.onDidChangeVisibility(() => this.reportSight());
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
    this.reportSight();
    this.stage.open();
  }

  dispose(): void {
    this.registrations.dispose();
  }

  private caption(): void {
    if (this.host) this.host.description = this.stage.caption;
  }

  private reportSight(): void {
    const { focused, active } = vscode.window.state;
    this.bridge.setSight(this.visible, focused && active);
  }
}
