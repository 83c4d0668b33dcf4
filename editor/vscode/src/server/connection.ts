/** Starts one server process and sends it typed requests. */

import { realpath } from "node:fs/promises";
import { t } from "@vscode/l10n";
import * as vscode from "vscode";
import {
  CloseAction,
  ErrorAction,
  ExecuteCommandRequest,
  LanguageClient,
  type LanguageClientOptions,
  MessageType,
  type Middleware,
  RevealOutputChannelOn,
  ShowMessageNotification,
  type ShowMessageParams,
} from "vscode-languageclient/node";
import { escapeLinks } from "../model/escaping";
import { NOTICE_METHODS, type Notice } from "../model/notices";
import { PROTOCOL_VERSION, type Requests } from "../protocol";
import type { Settings } from "./credentials";
import { complete, refuseIfTooNew } from "./older-daemon";

export interface Invocation {
  program: string;
  args: string[];
  settings: Settings;
}

interface Listener {
  notice(notice: Notice): void;
  lost(): void;
}

/** Suppresses the library's error notifications, because the caller can report errors in more detail. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

/** Disables tracing: a trace would log the credential, and a workspace's settings can make it verbose. */
const NO_TRACE = {
  logLevel: vscode.LogLevel.Off,
  onDidChangeLogLevel: () => vscode.Disposable.from(),
  trace: () => undefined,
} as unknown as vscode.LogOutputChannel;

export class Connection {
  private constructor(
    private readonly client: LanguageClient,
    readonly invocation: Invocation,
  ) {}

  static async open(
    root: vscode.WorkspaceFolder,
    invocation: Invocation,
    log: vscode.LogOutputChannel,
    listener?: Listener,
  ): Promise<Connection> {
    const { program, args, settings } = invocation;
    log.info(`Starting ${program} ${args.join(" ")} in ${root.uri.fsPath}`);
    let started = false;
    // Without `detached`, the library kills the server's whole process tree, including the task's host.
    const options = { cwd: root.uri.fsPath, detached: process.platform !== "win32" };
    const client = new QuietClient(
      "flower",
      "Flower",
      { command: program, args, options },
      {
        workspaceFolder: root,
        documentSelector: await filesOf(root),
        initializationOptions: { ownUi: true, settings },
        middleware: routing(root),
        ...quietly(log, () => started && listener?.lost()),
      },
    );
    client.onNotification(ShowMessageNotification.type, show);
    for (const method of NOTICE_METHODS) {
      client.onNotification(method, (params) => listener?.notice({ method, params }));
    }
    await client.start().catch((cause: unknown) => {
      throw new Error(t("{0} did not start. The log has its output.", program), { cause });
    });
    const version = client.initializeResult?.capabilities.experimental?.flower?.version;
    if (version !== PROTOCOL_VERSION) {
      await client.dispose();
      throw new Error(
        t(
          "{0} uses protocol version {1}, but this extension uses version {2}. Install both from the same release.",
          program,
          version ?? 0,
          PROTOCOL_VERSION,
        ),
      );
    }
    started = true;
    return new Connection(client, invocation);
  }

  async request<M extends keyof Requests>(
    method: M,
    params: Requests[M]["params"],
    cancel?: vscode.CancellationToken,
  ): Promise<Requests[M]["result"]> {
    const isOlder = this.client.initializeResult?.serverInfo?.version === "0.1.0";
    if (isOlder) refuseIfTooNew(method, params);
    // An explicit `undefined` would be sent as a second parameter.
    const result: Requests[M]["result"] = await (cancel
      ? this.client.sendRequest(method, params, cancel)
      : this.client.sendRequest(method, params));
    if (isOlder) complete(method, result);
    return result;
  }

  async execute(command: string, params: object): Promise<void> {
    await this.client.sendRequest(ExecuteCommandRequest.type, { command, arguments: [params] });
  }

  close(): Promise<void> {
    return this.client.dispose();
  }
}

export type Server = Pick<Connection, "request">;

/**
 * Selects every file, so the server can tell the user's saves from agents' writes. It names notes by real
 * path.
 */
async function filesOf({ uri }: vscode.WorkspaceFolder): Promise<LanguageClientOptions["documentSelector"]> {
  const bases = new Set([uri, vscode.Uri.file(await realpath(uri.fsPath))].map(String));
  return [...bases].map((baseUri) => ({ scheme: "file", pattern: { baseUri, pattern: "**/*" } }));
}

function quietly(log: vscode.LogOutputChannel, closed: () => void): LanguageClientOptions {
  return {
    outputChannel: log,
    traceOutputChannel: NO_TRACE,
    revealOutputChannelOn: RevealOutputChannelOn.Never,
    initializationFailedHandler: () => false,
    errorHandler: {
      error: (error) => {
        log.error(error);
        return { action: ErrorAction.Continue, handled: true };
      },
      closed: () => {
        closed();
        return { action: CloseAction.DoNotRestart, handled: true, message: "The connection has closed." };
      },
    },
  };
}

/** Replaces the library's handler, which would render links in the message. */
function show({ type, message }: ShowMessageParams): void {
  if (type === MessageType.Error) void vscode.window.showErrorMessage(escapeLinks(message));
  else if (type === MessageType.Warning) void vscode.window.showWarningMessage(escapeLinks(message));
  else void vscode.window.showInformationMessage(escapeLinks(message));
}

export const FORWARD = "flower.forward";

/**
 * A server command from a lens or a code action, with its folder. The extension may have one of the same
 * name.
 */
export interface Forwarded {
  folder: string;
  command: string;
  params: Record<string, unknown>;
}

/** Tags the commands in a server's code lenses and code actions with the folder that they belong to. */
function routing(root: vscode.WorkspaceFolder): Middleware {
  const route = (command: vscode.Command | undefined) => {
    if (!command?.command.startsWith("flower.")) return;
    const forwarded: Forwarded = {
      folder: root.uri.toString(),
      command: command.command,
      params: command.arguments?.[0] ?? {},
    };
    command.command = FORWARD;
    command.arguments = [forwarded];
  };
  return {
    provideCodeLenses: async (document, cancel, next) => {
      const lenses = await next(document, cancel);
      for (const lens of lenses ?? []) route(lens.command);
      return lenses;
    },
    provideCodeActions: async (document, range, context, cancel, next) => {
      const actions = await next(document, range, context, cancel);
      for (const action of actions ?? [])
        route(action instanceof vscode.CodeAction ? action.command : action);
      return actions;
    },
  };
}
