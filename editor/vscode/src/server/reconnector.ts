/** Opens a folder's connection on demand, and reopens it when it is lost or outdated. */

import { t } from "@vscode/l10n";
import { messageOf } from "../model/format";
import type { Connection, Invocation } from "./connection";

export const RESTARTS = 3;

type Closable = Pick<Connection, "close" | "invocation">;

interface ReconnectorHooks<C> {
  /** Returns how the server would be started now. */
  invocation(): Promise<Invocation>;
  open(invocation: Invocation, lost: () => void): Promise<C>;
  connected(): void;
  disconnected(): void;
  /** Resumes the tasks that the previous connection was running. */
  restoreTasks(): Promise<void>;
  failed(error: unknown): void;
  log(line: string): void;
}

export class Reconnector<C extends Closable> {
  private current: Promise<C> | undefined;
  private restarts = 0;
  private closed = false;
  private last: Promise<unknown> = Promise.resolve();

  constructor(private readonly hooks: ReconnectorHooks<C>) {}

  get isOpen(): boolean {
    return this.current !== undefined;
  }

  connection(): Promise<C> {
    if (this.closed) return Promise.reject(new Error(t("The folder has been closed.")));
    if (this.restarts > RESTARTS) {
      return Promise.reject(
        new Error(
          t(
            "The server keeps exiting, so it will not be restarted until you reconnect. The task is saved, and the log may show the cause.",
          ),
        ),
      );
    }
    this.current ??= this.open();
    return this.current;
  }

  /** Resets the count of restarts. It is called when the user acts. */
  resetRestarts(): void {
    this.restarts = 0;
  }

  /** Restarts the server if its program or its settings have changed since it was started. */
  renew(): Promise<void> {
    return this.serially(async () => {
      const current = await this.current?.catch(() => undefined);
      if (!current || JSON.stringify(current.invocation) === JSON.stringify(await this.hooks.invocation()))
        return;
      await this.drop();
      await this.hooks.restoreTasks();
    });
  }

  close(): Promise<void> {
    this.closed = true;
    return this.drop();
  }

  private async open(): Promise<C> {
    try {
      const current = await this.hooks.open(await this.hooks.invocation(), () => this.onLost());
      this.hooks.connected();
      return current;
    } catch (error) {
      this.current = undefined;
      this.hooks.failed(error);
      throw error;
    }
  }

  private async drop(): Promise<void> {
    const current = this.current;
    this.current = undefined;
    this.hooks.disconnected();
    await current
      ?.then((connection) => connection.close())
      .catch((error: unknown) => this.hooks.log(messageOf(error)));
  }

  private onLost(): void {
    this.current = undefined;
    this.restarts += 1;
    this.hooks.log(
      `The server has ended unexpectedly (${this.restarts}; it is restarted ${RESTARTS} times).`,
    );
    this.hooks.disconnected();
    void this.serially(() => this.recover());
  }

  /** If the server dies during recovery, `onLost` calls this again. */
  private async recover(): Promise<void> {
    if (this.closed) return;
    const current = await this.connection();
    try {
      await this.hooks.restoreTasks();
    } catch (error) {
      if ((await this.current) === current) throw error;
    }
  }

  private serially(action: () => Promise<void>): Promise<void> {
    const done = this.last.then(action).catch((error: unknown) => this.hooks.failed(error));
    this.last = done;
    return done;
  }
}
