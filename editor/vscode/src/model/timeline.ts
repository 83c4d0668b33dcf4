/** Folds journal entries into a bounded list of things worth reading. */

import type { EventNotice, QuestionNotice, VerdictNotice } from "../protocol";
import { withCall, withJob, withResult, withText } from "./activity";
import { withHandoff } from "./handoffs";
import type { Item, Note } from "./items";
import type { Entry } from "./notice";
import { withPassEnded, withRun } from "./runs";
import { capitalised } from "./wording";

export const MAX_ITEMS = 200;

const REPAIRING = "The goal setter looks over its commands.";
const DECIDERS: Record<string, string> = { user: " by you", goal_setter: " by a fresh goal setter" };

export interface Timeline {
  items: readonly Item[];
  /** Whether the task began before the first item. */
  clipped: boolean;
}

export const emptyTimeline: Timeline = { items: [], clipped: false };

export function replay(history: readonly Entry[]): Timeline {
  return history.reduce(append, { items: [], clipped: (history[0]?.params.seq ?? 1) > 1 });
}

export function append(timeline: Timeline, entry: Entry): Timeline {
  const items = withEntry(timeline.items, entry);
  if (items === timeline.items) return timeline;
  return { items: items.slice(-MAX_ITEMS), clipped: timeline.clipped || items.length > MAX_ITEMS };
}

function withEntry(items: readonly Item[], { method, params }: Entry): readonly Item[] {
  const key = params.seq;
  switch (method) {
    case "flower/event":
      return withEvent(items, params);
    case "flower/verdict":
      return withVerdict(items, params);
    case "flower/handoff":
      return withHandoff(items, params);
    case "flower/question":
      return withQuestion(items, params);
    case "flower/goal":
      return params.revision === 1
        ? items
        : [...items, note(key, "info", `The goal is now at revision ${params.revision}.`)];
    default:
      return items;
  }
}

function withEvent(items: readonly Item[], event: EventNotice): readonly Item[] {
  const { seq: key, state, text = "" } = event;
  switch (event.kind) {
    case "task":
      return [...items, { type: "user", key, text }];
    case "message":
      return state === "queued" ? [...items, { type: "user", key, text }] : items;
    case "step":
      return withStep(items, event);
    case "appeal":
      return [...items, note(key, state === "granted" ? "warning" : "info", appealed(event))];
    case "nudge":
      return [
        ...items,
        note(key, "info", "The coordinator stopped with milestones open, and is told to go on."),
      ];
    case "text":
      return withText(items, event);
    case "tool_call":
      return withCall(items, event);
    case "tool_result":
      return withResult(items, event);
    case "job":
      return withJob(items, event);
    case "check":
      return withRun(items, event);
    case "evidence":
      return withPassEnded(items, event.round ?? 0);
    case "retry":
      return withRetry(items, { ...note(key, "retry", text), retryAt: event.retryAt });
    case "warning":
    case "error":
      return [...items, note(key, event.kind, text)];
    case "oracle":
      return [
        ...items,
        { type: "oracle", key, question: event.question ?? "", answer: text, costUsd: event.costUsd ?? 0 },
      ];
    default:
      return items;
  }
}

/** After the run before the work the goal step starts again, which is neither a failure nor a new step. */
function withStep(items: readonly Item[], event: EventNotice): readonly Item[] {
  const { seq: key, state, step = "", round = 1 } = event;
  const last = items.findLast((item) => item.type === "runs" || item.type === "step");
  const repairing = step === "goal" && last?.type === "runs" && last.round === 0;
  if (repairing && state === "rejected") return [...items, note(key, "info", REPAIRING)];
  const previous = items.at(-1);
  const announced = previous?.type === "note" && previous.text === REPAIRING;
  return state === "started" && !(repairing && announced)
    ? [...items, { type: "step", key, step, round }]
    : items;
}

function appealed({ role = "", checkIds = [], state, code = "", text = "" }: EventNotice): string {
  return `${capitalised(role)} appealed the command of ${checkIds.join(", ")}: ${state}${DECIDERS[code] ?? ""}.\n${text}`;
}

function withQuestion(items: readonly Item[], question: QuestionNotice): readonly Item[] {
  // The commands that run when the budget is spent belong to no round: the question is their end.
  const before = question.kind === "budget" ? withPassEnded(items) : items;
  return question.state === "open" ? before : [...before, { type: "answered", key: question.seq, question }];
}

/** A verdict that turns stale is sent again, and takes the place of its earlier self. */
function withVerdict(items: readonly Item[], verdict: VerdictNotice): readonly Item[] {
  const index = items.findLastIndex((item) => item.type === "verdict");
  const earlier = items[index];
  const same =
    earlier?.type === "verdict" &&
    earlier.verdict.round === verdict.round &&
    earlier.verdict.tree === verdict.tree &&
    earlier.verdict.goalRevision === verdict.goalRevision;
  return same && verdict.stale
    ? items.with(index, { ...earlier, verdict })
    : [...items, { type: "verdict", key: verdict.seq, verdict }];
}

/** A night of retries is one line. */
function withRetry(items: readonly Item[], retry: Note): readonly Item[] {
  const last = items.at(-1);
  return last?.type === "note" && last.tone === "retry"
    ? items.with(-1, { ...retry, key: last.key })
    : [...items, retry];
}

function note(key: number, tone: Note["tone"], text: string): Note {
  return { type: "note", key, tone, text };
}
