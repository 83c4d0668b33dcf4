/** Folds journal entries into a bounded list of things worth reading. */

import { t } from "@vscode/l10n";
import type { EventNotice, QuestionNotice, VerdictNotice } from "../protocol";
import { withCall, withJob, withMerge, withResult, withText } from "./activity";
import { withHandoff } from "./handoffs";
import type { Item } from "./items";
import { withMessage, withSession } from "./messages";
import { type Remark, remarksOn } from "./notes";
import type { Entry } from "./notice";
import { withPassEnded, withRun } from "./runs";
import { ORACLE } from "./streams";

export const MAX_ITEMS = 100;
/** Enough entries to fill a timeline, however long the task has run. */
export const PAGE = 2000;

export interface Timeline {
  items: readonly Item[];
  /** The `seq` at which it begins. What came before is on an earlier page. */
  from: number;
}

export const emptyTimeline: Timeline = { items: [], from: 1 };

export function replay(history: readonly Entry[]): Timeline {
  return history.reduce(append, { items: [], from: history[0]?.params.seq ?? 1 });
}

export function append(timeline: Timeline, entry: Entry): Timeline {
  const all = withEntry(timeline.items, entry);
  if (all === timeline.items) return timeline;
  const items = all.slice(-MAX_ITEMS);
  return { items, from: all.length > MAX_ITEMS && items[0] ? Math.floor(items[0].key) : timeline.from };
}

function withEntry(items: readonly Item[], { method, params }: Entry): readonly Item[] {
  switch (method) {
    case "flower/event":
      return withEvent(items, params);
    case "flower/verdict":
      return withVerdict(items, params);
    case "flower/handoff":
      return withHandoff(items, params);
    case "flower/question":
      return withQuestion(items, params);
    case "flower/goal": {
      const text = t("The goal is now at revision {0}", params.revision);
      return withNotes(
        items,
        params.seq,
        params.revision > 1 ? [{ tone: "info", icon: "checklist", text }] : [],
      );
    }
    default:
      return items;
  }
}

function withEvent(items: readonly Item[], event: EventNotice): readonly Item[] {
  const { seq: key, text = "", question = "", costUsd = 0 } = event;
  if (event.kind === "oracle") return [...items, { type: "oracle", key, question, answer: text, costUsd }];
  if (event.role === ORACLE) return items;
  switch (event.kind) {
    case "task":
      return [...items, { type: "prompt", key, text }];
    case "message":
      return withMessage(items, event);
    case "session":
      return withSession(items, event);
    case "step":
      return withStep(items, event);
    case "text":
      return withText(items, event);
    case "tool_call":
      return withCall(items, event);
    case "tool_result":
      return withResult(items, event);
    case "job":
      return withJob(items, event);
    case "merge":
      return withMerge(items, event);
    case "check":
      return withRun(items, event);
    case "evidence":
      return withPassEnded(items, event.round ?? 0);
    case "retry":
      return withRetry(items, event);
    case "loaded":
      // Every session reports it, mostly in the same words.
      if (items.some((item) => item.type === "note" && item.detail === text)) return items;
      return withNotes(items, key, remarksOn(event));
    default:
      return withNotes(items, key, remarksOn(event));
  }
}

/** After the run before the work the goal step starts again, which is neither a failure nor a new step. */
function withStep(items: readonly Item[], event: EventNotice): readonly Item[] {
  const { seq: key, at, state, step = "", round = 1, isWork = false } = event;
  const last = items.findLast((item) => item.type === "runs" || item.type === "step");
  const repairing = step === "goal" && last?.type === "runs" && last.round === 0;
  const repair = t("The goal setter looks over its commands");
  if (repairing && state === "rejected") return withNotes(items, key, [{ tone: "info", text: repair }]);
  const previous = items.at(-1);
  const announced = previous?.type === "note" && previous.text === repair;
  return state === "started" && !(repairing && announced)
    ? [...items, { type: "step", key, at, step, round, isWork }]
    : items;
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
function withRetry(items: readonly Item[], { seq, text = "", retryAt = "" }: EventNotice): readonly Item[] {
  const last = items.at(-1);
  return last?.type === "retry"
    ? items.with(-1, { ...last, text, retryAt, count: last.count + 1 })
    : [...items, { type: "retry", key: seq, text, retryAt, count: 1 }];
}

/** The notes of one entry get keys between its `seq` and the next. One that repeats is counted. */
function withNotes(items: readonly Item[], seq: number, remarks: Remark[]): readonly Item[] {
  const [last, [only, other]] = [items.at(-1), remarks];
  if (last?.type === "note" && only?.text === last.text && !other && !only.files && !only.detail)
    return items.with(-1, { ...last, times: (last.times ?? 1) + 1 });
  const notes = remarks.map(
    (remark, index): Item => ({ type: "note", key: seq + index / remarks.length, ...remark }),
  );
  return notes.length ? [...items, ...notes] : items;
}
