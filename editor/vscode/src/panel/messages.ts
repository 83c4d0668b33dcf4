/** What the extension host and the panel say to each other. */

import type { Update, View } from "../model/view";
import type { AnswerParams } from "../protocol";

export type Intent =
  | { type: "start"; prompt: string }
  | { type: "answer"; params: AnswerParams }
  | { type: "open"; path: string; line?: number }
  | { type: "command"; name: "resume" | "new" | "stop" | "editGoal" | "showLog" }
  | { type: "reconnect" }
  | { type: "settings" };

/** An intent that is not done and has no error was called off by the user. */
export interface Outcome {
  done: boolean;
  error?: string;
}

export type FromPanel = { type: "ready" } | { type: "intent"; id: number; intent: Intent };

export type ToPanel =
  | { type: "view"; view: View }
  | { type: "updates"; updates: Update[] }
  | { type: "outcome"; id: number; outcome: Outcome };
