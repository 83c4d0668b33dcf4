/** The server's notifications as one union, told apart by method. */

import type { EventNotice, Notifications } from "../protocol";

export type Notice = {
  [M in keyof Notifications]: { method: M; params: Notifications[M] };
}[keyof Notifications];

/** A notification that stands for an entry of the journal. */
export type Entry = Exclude<Notice, { method: "flower/delta" }>;

export const NOTICE_METHODS = [
  "flower/status",
  "flower/question",
  "flower/goal",
  "flower/verdict",
  "flower/handoff",
  "flower/cost",
  "flower/event",
  "flower/delta",
] as const satisfies Notice["method"][];

const CHATTER = new Set<EventNotice["kind"]>([
  "text",
  "tool_call",
  "tool_result",
  "trim",
  "rules",
  "nudge",
  "loaded",
]);

/** Whether `flower/state` may answer differently after this entry. */
export function changesState(entry: Entry): boolean {
  return entry.method !== "flower/event" || !CHATTER.has(entry.params.kind);
}
