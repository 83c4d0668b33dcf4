/** Stores the settings from Set Up in the editor's secret storage. */

import * as vscode from "vscode";

const SECRET = "flower.settings";

/**
 * Keyed by the server's variable names. The endpoint is stored with its key, so no workspace can change it.
 */
export type Settings = Record<string, string>;

export class Credentials {
  readonly onChange: vscode.Event<unknown>;

  constructor(private readonly secrets: vscode.SecretStorage) {
    this.onChange = secrets.onDidChange;
  }

  async read(): Promise<Settings> {
    return JSON.parse((await this.secrets.get(SECRET)) ?? "{}");
  }

  async keep(settings: Settings): Promise<void> {
    if (Object.keys(settings).length > 0) await this.secrets.store(SECRET, JSON.stringify(settings));
    else await this.secrets.delete(SECRET);
    await vscode.commands.executeCommand("setContext", "flower.isSetUp", true);
  }
}
