/** What a timeline is made of. */

import type { CommandRun, HandoffNotice, Question, Verdict } from "../protocol";

export interface Call {
  type: "call";
  key: number;
  callId: string;
  tool: string;
  summary: string;
  path?: string;
  result?: { text: string; isError: boolean };
}

export interface Said {
  type: "said";
  key: number;
  role: string;
  text: string;
}

/** The newest things that one session did, and how many came before them. */
export interface Activity {
  actions: readonly (Call | Said)[];
  omitted: number;
}

export interface Job extends Activity {
  type: "job";
  key: number;
  at: string;
  jobId: string;
  state: "running" | "done" | "failed";
  text: string;
  report?: string;
  files: readonly string[];
  /** The files that could not be merged back from its copy. */
  conflicts?: readonly string[];
}

export interface Calls extends Activity {
  type: "calls";
  key: number;
  role: string;
}

export interface Runs {
  type: "runs";
  key: number;
  at: string;
  runs: readonly { checkId: string; command: string; result?: CommandRun }[];
  over: boolean;
  /** Known once all have run, where they ran for a round; 0 is before the work. */
  round?: number;
}

export interface Handoffs {
  type: "handoffs";
  key: number;
  role: string;
  jobId?: string;
  writing: boolean;
  /** The newest of the `count` that are done. */
  done: readonly HandoffNotice[];
  count: number;
}

export interface Note {
  type: "note";
  key: number;
  tone: "info" | "warning" | "error";
  /** The name of a codicon, in place of the tone's own. */
  icon?: string;
  text: string;
  /** What unfolds below the text. */
  detail?: string;
  /** How often it came in a row, if more than once. */
  times?: number;
  files?: readonly string[];
}

/** The last of `count` failed requests in a row. */
export interface Retry {
  type: "retry";
  key: number;
  text: string;
  retryAt: string;
  count: number;
}

export interface Message {
  type: "message";
  key: number;
  messageId: string;
  text: string;
  /** The roles that have it; none while it is queued. */
  heardBy: readonly string[];
}

/** `key` is the `seq` of the entry that began the item. */
export type Item =
  | Said
  | Job
  | Calls
  | Runs
  | Handoffs
  | Note
  | Retry
  | Message
  | { type: "prompt"; key: number; text: string }
  | { type: "step"; key: number; at: string; step: string; round: number; isWork: boolean }
  | { type: "answered"; key: number; question: Question }
  | { type: "verdict"; key: number; verdict: Verdict }
  | { type: "oracle"; key: number; question: string; answer: string; costUsd: number };
