/** One run of `flower-ls serve`, spoken to in the protocol's types. */

import * as vscode from "vscode";
import { CloseAction, ErrorAction, LanguageClient, RevealOutputChannelOn } from "vscode-languageclient/node";
import { NOTICE_METHODS, type Notice } from "../model/notice";
import { PROTOCOL_VERSION, type Requests } from "../protocol";
import { locateServer } from "./locate";

export interface Listener {
  notice(notice: Notice): void;
  lost(): void;
}

/** Leaves the reporting to the caller, which can say more than the library's own notifications. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

export class Connection {
  private constructor(private readonly client: LanguageClient) {}

  static async open(
    root: vscode.WorkspaceFolder,
    log: vscode.LogOutputChannel,
    listener: Listener,
  ): Promise<Connection> {
    const setting = vscode.workspace.getConfiguration("flower").get("serverPath", "").trim();
    const program = await locateServer(setting, process.env.PATH ?? "", (line) => log.info(line));
    log.info(`Starting ${program} serve in ${root.uri.fsPath}`);

    let started = false;
    const client = createClient(program, root, log, () => started && listener.lost());
    for (const method of NOTICE_METHODS) {
      client.onNotification(method, (params) => listener.notice({ method, params }));
    }
    await client.start().catch((cause: unknown) => {
      throw new Error(`${program} did not start. The log has its output.`, { cause });
    });
    const version = client.initializeResult?.capabilities.experimental?.flower?.version;
    if (version !== PROTOCOL_VERSION) {
      await client.dispose();
      throw new Error(
        `${program} speaks version ${version ?? "none"} of the protocol, and this extension version ${PROTOCOL_VERSION}. Install both from one release.`,
      );
    }
    started = true;
    return new Connection(client);
  }

  request<M extends keyof Requests>(
    method: M,
    params: Requests[M]["params"],
    cancel?: vscode.CancellationToken,
  ): Promise<Requests[M]["result"]> {
    // An explicit `undefined` would be sent as a second parameter.
    return cancel ? this.client.sendRequest(method, params, cancel) : this.client.sendRequest(method, params);
  }

  close(): Promise<void> {
    return this.client.dispose();
  }
}

function createClient(
  program: string,
  root: vscode.WorkspaceFolder,
  log: vscode.LogOutputChannel,
  onClosed: () => void,
): LanguageClient {
  // Unless it is detached, the library kills the server's whole process tree, and with it the task's host.
  const options = { cwd: root.uri.fsPath, detached: process.platform !== "win32" };
  return new QuietClient(
    "flower",
    "Flower",
    { command: program, args: ["serve"], options },
    {
      workspaceFolder: root,
      documentSelector: [{ scheme: "file", pattern: "**/.flower/notes/**/{goal,brief}.md" }],
      outputChannel: log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: (error) => {
          log.error(error);
          return { action: ErrorAction.Continue, handled: true };
        },
        closed: () => {
          onClosed();
          return { action: CloseAction.DoNotRestart, handled: true };
        },
      },
    },
  );
}
