/** What the extension host and the panel say to each other. */

import type { Update, View } from "../model/view";
import type { Requests } from "../protocol";

/** The requests that the panel makes of the server. Those that set a task going need the user's settings. */
export const METHODS = [
  "flower/answer",
  "flower/send",
  "flower/oracle",
  "flower/history",
  "flower/chart",
  "flower/getCost",
  "flower/changes",
] as const satisfies (keyof Requests)[];
export type Method = (typeof METHODS)[number];

/** Each is a VS Code command, after `flower.`. */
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

/** An intent that is not done and has no error was called off by the user. */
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
  /** Whether the panel is in sight, in a window that is being used. */
  | { type: "presence"; present: boolean };
