/** Provides the server: finds it, updates the extension's own copy, and installs it once the user agrees. */

import { mkdir } from "node:fs/promises";
import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import { escapeLinks } from "../model/escaping";
import { messageOf } from "../model/format";
import { bundledWheel, createEnvironment, locateServer, prune, type Wheel } from "./environments";
import { findPython } from "./programs";

export class NoServer extends Error {}

export class Installation implements vscode.Disposable {
  readonly home: string;
  private readonly dist: string;
  private wheel: Promise<Wheel | undefined> | undefined;
  private found: Promise<string | undefined> | undefined;
  private installing: Promise<string> | undefined;
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onChange = this.changes.event;
  private readonly listener = vscode.workspace.onDidChangeConfiguration((change) => {
    if (!change.affectsConfiguration("flower.serverPath")) return;
    this.forget();
    this.changes.fire();
  });

  constructor(
    context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.home = context.globalStorageUri.fsPath;
    this.dist = context.asAbsolutePath("dist");
  }

  /** Returns the server's path without prompting the user. */
  async program(): Promise<string> {
    const program = await this.find();
    if (!program) throw new NoServer(t("The Flower server is not installed yet. Set Up installs it."));
    return program;
  }

  /** Returns the server's path for a user's command, and offers to install the server if it is missing. */
  async ensure(): Promise<string> {
    const program = await this.find();
    if (program) return program;
    if (!(await this.bundled())) {
      throw new NoServer(
        t(
          "This build of the extension does not include the server. Put flower-ls on the PATH, or set flower.serverPath.",
        ),
      );
    }
    if (!this.installing) await offer();
    const installed = await this.install(t("Installing the Flower server"));
    this.changes.fire();
    return installed;
  }

  /** Clears the cached path, so that the next use searches again. */
  forget(): void {
    this.found = undefined;
  }

  dispose(): void {
    this.listener.dispose();
  }

  private async find(): Promise<string | undefined> {
    this.found ??= this.search();
    let program: string | undefined;
    try {
      program = await this.found;
    } finally {
      if (!program) this.forget();
      void vscode.commands.executeCommand("setContext", "flower.hasServer", Boolean(program));
    }
    return program;
  }

  private async search(): Promise<string | undefined> {
    const digest = (await this.bundled())?.digest;
    const search = { setting: setting("serverPath"), home: this.home, digest, path: process.env.PATH ?? "" };
    const { program, outdated } = await locateServer(search, (line) => this.log.info(line));
    if (!outdated) return program;
    try {
      return await this.install(t("Updating the Flower server"));
    } catch (error) {
      if (!program) throw error;
      void vscode.window.showWarningMessage(
        escapeLinks(t("Flower keeps using the previous version of the server. {0}", messageOf(error))),
      );
      return program;
    }
  }

  private bundled(): Promise<Wheel | undefined> {
    this.wheel ??= bundledWheel(this.dist);
    return this.wheel;
  }

  private install(title: string): Promise<string> {
    this.installing ??= this.installShown(title).finally(() => {
      this.installing = undefined;
    });
    return this.installing;
  }

  /**
   * Finds Python first: a progress notification lingers, and would appear beside the error that there is
   * none.
   */
  private async installShown(title: string): Promise<string> {
    await mkdir(this.home, { recursive: true });
    const log = (line: string) => this.log.info(line);
    const python = await findPython(setting("pythonPath"), process.env.PATH ?? "", this.home, log);
    const options = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
    return vscode.window.withProgress(options, (progress, cancel) =>
      this.create(python, (message) => progress.report({ message }), cancel),
    );
  }

  private async create(
    python: string,
    report: (message: string) => void,
    cancel: vscode.CancellationToken,
  ): Promise<string> {
    const abort = new AbortController();
    cancel.onCancellationRequested(() => abort.abort());
    const output = (line: string) => {
      this.log.info(line);
      const name = line.match(/^Collecting ([\w.-]+)/)?.[1];
      if (name) report(t("fetching {0}", name));
      else if (line.startsWith("Installing collected")) report(t("unpacking"));
    };
    report(t("creating its environment"));
    try {
      const wheel = (await this.bundled()) as Wheel;
      const program = await createEnvironment(python, wheel, {
        cwd: this.home,
        signal: abort.signal,
        output,
      });
      await prune(this.home, Date.now()).catch((error: unknown) => this.log.warn(messageOf(error)));
      void vscode.commands.executeCommand("setContext", "flower.hasServer", true);
      return program;
    } catch (cause) {
      if (abort.signal.aborted) throw new vscode.CancellationError();
      throw new Error(t("The server could not be installed: {0}", messageOf(cause)), { cause });
    }
  }
}

async function offer(): Promise<void> {
  const detail = t(
    "The server comes with this extension, and is installed in its own Python environment. pip downloads its dependencies. Nothing in your project changes.",
  );
  if (
    !(await vscode.window.showInformationMessage(
      t("Install the Flower server?"),
      { modal: true, detail },
      t("Install"),
    ))
  )
    throw new vscode.CancellationError();
}

/** Both settings have the scope `machine`, so VS Code takes neither from a workspace. */
function setting(name: "serverPath" | "pythonPath"): string {
  return vscode.workspace.getConfiguration("flower").get(name, "").trim();
}
