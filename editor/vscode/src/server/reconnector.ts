/** Opens a folder's connection on demand, and reopens it when it is lost or outdated. */

import { t } from "@vscode/l10n";
import { messageOf } from "../model/format";
import type { Connection, Invocation } from "./connection";

export const RESTARTS = 3;

type Closable = Pick<Connection, "close" | "invocation">;

interface Owner<Held> {
  /** How the server would be started now. */
  invocation(): Promise<Invocation>;
  open(invocation: Invocation, lost: () => void): Promise<Held>;
  connected(): void;
  disconnected(): void;
  /** Takes up again what the last connection was doing. */
  revive(): Promise<void>;
  failed(error: unknown): void;
  log(line: string): void;
}

export class Link<Held extends Closable> {
  private held: Promise<Held> | undefined;
  private losses = 0;
  private closed = false;
  private last: Promise<unknown> = Promise.resolve();

  constructor(private readonly owner: Owner<Held>) {}

  get isOpen(): boolean {
    return this.held !== undefined;
  }

  connection(): Promise<Held> {
    if (this.closed) return Promise.reject(new Error(t("The folder has been closed.")));
    if (this.losses > RESTARTS) {
      return Promise.reject(
        new Error(
          t(
            "The server keeps ending, so it is not started again until you reconnect. The task is kept, and the log may say why.",
          ),
        ),
      );
    }
    this.held ??= this.open();
    return this.held;
  }

  /** The user has acted, so the restarts are counted anew. */
  attend(): void {
    this.losses = 0;
  }

  /** Restarts a server that was started with another program or other settings than would be used now. */
  renew(): Promise<void> {
    return this.serially(async () => {
      const held = await this.held?.catch(() => undefined);
      if (!held || JSON.stringify(held.invocation) === JSON.stringify(await this.owner.invocation())) return;
      await this.drop();
      await this.owner.revive();
    });
  }

  close(): Promise<void> {
    this.closed = true;
    return this.drop();
  }

  private async open(): Promise<Held> {
    try {
      const held = await this.owner.open(await this.owner.invocation(), () => this.lose());
      this.owner.connected();
      return held;
    } catch (error) {
      this.held = undefined;
      this.owner.failed(error);
      throw error;
    }
  }

  private async drop(): Promise<void> {
    const held = this.held;
    this.held = undefined;
    this.owner.disconnected();
    await held
      ?.then((connection) => connection.close())
      .catch((error: unknown) => this.owner.log(messageOf(error)));
  }

  private lose(): void {
    this.held = undefined;
    this.losses += 1;
    this.owner.log(`The server has ended unexpectedly (${this.losses}; it is restarted ${RESTARTS} times).`);
    this.owner.disconnected();
    void this.serially(() => this.recover());
  }

  /** A server that dies on the way comes back here through `lose`. */
  private async recover(): Promise<void> {
    if (this.closed) return;
    const held = await this.connection();
    try {
      await this.owner.revive();
    } catch (error) {
      if ((await this.held) === held) throw error;
    }
  }

  private serially(action: () => Promise<void>): Promise<void> {
    const done = this.last.then(action).catch((error: unknown) => this.owner.failed(error));
    this.last = done;
    return done;
  }
}
