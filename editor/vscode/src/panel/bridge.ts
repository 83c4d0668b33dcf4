/** Defines the messages between the extension host and the webview, and implements the host's side. */

import { messageOf } from "../model/format";
import type { Update, View } from "../model/view";
import type { Requests } from "../protocol";

/**
 * The requests that the panel may send. Start and resume are intents instead: they need the user's settings.
 */
const METHODS = [
  "flower/answer",
  "flower/send",
  "flower/oracle",
  "flower/history",
  "flower/chart",
  "flower/getCost",
  "flower/changes",
] as const satisfies (keyof Requests)[];
export type Method = (typeof METHODS)[number];

/** The names of VS Code commands, without the `flower.` prefix. */
export type Command =
  "new" | "stop" | "editGoal" | "reviewChanges" | "undo" | "applyCopy" | "setUp" | "demo" | "showLog";

export type Intent =
  | { type: "request"; method: Method; params: Requests[Method]["params"] }
  | { type: "start"; prompt: string }
  | { type: "resume"; taskId: string; message?: string }
  | { type: "open"; path: string; line?: number }
  | { type: "command"; name: Command; taskId?: string }
  | { type: "showCurrent" }
  | { type: "reconnect" }
  | { type: "settings" };

/** If `done` is false and there is no error, the user cancelled the intent. */
export interface Outcome<Result = unknown> {
  done: boolean;
  result?: Result;
  error?: string;
}

export type FromPanel =
  { type: "ready" } | { type: "intent"; id: number; intent: Intent } | { type: "cancel"; id: number };

export type ToPanel =
  | { type: "view"; view: View }
  | { type: "updates"; updates: Update[] }
  | { type: "outcome"; id: number; outcome: Outcome }
  /** Whether the panel is visible in a window that is in use. */
  | { type: "presence"; present: boolean };

const BATCH_MS = 30;

/** The parts of VS Code that the bridge uses. */
interface Editor {
  view(): View;
  post(message: ToPanel): void;
  perform(intent: Intent, cancelled: AbortSignal): Promise<Outcome>;
  report(problem: string): void;
}

/** Sends the webview the view and then batches of updates, and receives its intents. */
export class Bridge {
  private ready = false;
  private visible = true;
  private present = true;
  private batch: Update[] = [];
  /** Messages to deliver once the webview is ready and visible. */
  private readonly pending: ToPanel[] = [];
  private readonly inFlight = new Map<number, AbortController>();

  constructor(private readonly editor: Editor) {}

  forward(update: Update): void {
    if (!this.listening || this.batch.push(update) > 1) return;
    setTimeout(() => this.flush(), BATCH_MS);
  }

  setVisibility(visible: boolean, windowInUse: boolean): void {
    const appears = visible && !this.visible;
    this.visible = visible;
    this.present = visible && windowInUse;
    if (appears) this.catchUp();
    else if (this.ready) this.editor.post({ type: "presence", present: this.present });
  }

  /** Called when the webview is disposed. A new one sends `ready`. */
  reset(): void {
    this.ready = false;
  }

  async receive(message: FromPanel): Promise<void> {
    switch (message.type) {
      case "ready":
        this.ready = true;
        return this.catchUp();
      case "cancel":
        return this.inFlight.get(message.id)?.abort();
      case "intent":
        return this.deliver({
          type: "outcome",
          id: message.id,
          outcome: await this.perform(message.id, message.intent),
        });
    }
  }

  private get listening(): boolean {
    return this.ready && this.visible;
  }

  private flush(): void {
    if (this.batch.length) this.editor.post({ type: "updates", updates: this.batch.splice(0) });
  }

  /** Flushes the batch first, so that an outcome arrives after the entries that its request caused. */
  private deliver(message: ToPanel): void {
    this.flush();
    if (this.listening) this.editor.post(message);
    else this.pending.push(message);
  }

  /** A hidden webview gets no updates, so it is sent the whole view, which already includes the batch. */
  private catchUp(): void {
    if (!this.listening) return;
    this.batch = [];
    this.editor.post({ type: "presence", present: false });
    this.editor.post({ type: "view", view: this.editor.view() });
    this.editor.post({ type: "presence", present: this.present });
    for (const message of this.pending.splice(0)) this.editor.post(message);
  }

  private async perform(id: number, intent: Intent): Promise<Outcome> {
    const control = new AbortController();
    this.inFlight.set(id, control);
    try {
      if (intent.type === "request" && !METHODS.includes(intent.method))
        throw new Error(`The panel may not call ${intent.method}.`);
      return await this.editor.perform(intent, control.signal);
    } catch (error) {
      if (control.signal.aborted) return { done: false };
      this.editor.report(`${intent.type === "request" ? intent.method : intent.type}: ${messageOf(error)}`);
      return { done: false, error: messageOf(error) };
    } finally {
      this.inFlight.delete(id);
    }
  }
}
