/** Folds journal entries into a bounded list of timeline items. */

import { t } from "@vscode/l10n";
import type { EventNotice, QuestionNotice, VerdictNotice } from "../protocol";
import { files as counted, roleName } from "./format";
import {
  type Item,
  type Note,
  withCall,
  withHandoff,
  withJob,
  withMerge,
  withMessage,
  withPassEnded,
  withResult,
  withRun,
  withSession,
  withText,
} from "./items";
import { type Entry, ORACLE } from "./notices";

export const MAX_ITEMS = 100;
/** The number of entries read at once. It is enough to fill a timeline, however long the task has run. */
export const PAGE = 2000;

export interface Timeline {
  items: readonly Item[];
  /** The first `seq` that it covers. Earlier entries are on an earlier page. */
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
    case "flower/status": {
      const text = t("The task was interrupted, because its server ended");
      return params.status === "interrupted"
        ? withNotes(items, params.seq, [{ tone: "warning", text }])
        : items;
    }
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
      // Every session reports this, usually with the same text.
      if (items.some((item) => item.type === "note" && item.detail === text)) return items;
      return withNotes(items, key, notesFor(event));
    default:
      return withNotes(items, key, notesFor(event));
  }
}

function withStep(items: readonly Item[], event: EventNotice): readonly Item[] {
  const { seq: key, at, state, code, step = "", round = 1, isWork = false } = event;
  if (code === "repair")
    return withNotes(items, key, [{ tone: "info", text: t("The goal setter is reviewing its commands") }]);
  return state === "started" ? [...items, { type: "step", key, at, step, round, isWork }] : items;
}

function withQuestion(items: readonly Item[], question: QuestionNotice): readonly Item[] {
  // The commands that run when the budget is spent belong to no round, so the question ends their pass.
  const before = question.kind === "budget" ? withPassEnded(items) : items;
  return question.state === "open" ? before : [...before, { type: "answered", key: question.seq, question }];
}

/** A verdict that becomes stale is sent again, and replaces the earlier item. */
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

/** Collapses consecutive retries into one item. */
function withRetry(items: readonly Item[], { seq, text = "", retryAt = "" }: EventNotice): readonly Item[] {
  const last = items.at(-1);
  return last?.type === "retry"
    ? items.with(-1, { ...last, text, retryAt, count: last.count + 1 })
    : [...items, { type: "retry", key: seq, text, retryAt, count: 1 }];
}

/** The notes of one entry get keys between its `seq` and the next. A repeated note increases a counter. */
function withNotes(items: readonly Item[], seq: number, fields: NoteFields[]): readonly Item[] {
  const [last, [only, other]] = [items.at(-1), fields];
  if (last?.type === "note" && only?.text === last.text && !other && !only.files && !only.detail)
    return items.with(-1, { ...last, times: (last.times ?? 1) + 1 });
  const notes = fields.map(
    (note, index): Item => ({ type: "note", key: seq + index / fields.length, ...note }),
  );
  return notes.length ? [...items, ...notes] : items;
}

type NoteFields = Omit<Note, "type" | "key">;

function notesFor(event: EventNotice): NoteFields[] {
  const { kind, state, text = "", files = [], conflicts = [] } = event;
  const unmerged = (text: string): NoteFields[] =>
    conflicts.length ? [{ tone: "warning", text, files: conflicts }] : [];
  const done = (icon: string, text: string): NoteFields[] =>
    files.length ? [{ tone: "info", icon, text, files }] : [];
  switch (kind) {
    case "warning":
      return [{ tone: "warning", text }];
    case "error":
      return failure(event);
    case "appeal":
      return [appeal(event)];
    case "nudge":
      return [
        {
          tone: "info",
          text: t("The coordinator stopped with unfinished milestones, and was told to continue."),
        },
      ];
    case "revert":
      return [
        ...(state === "redone"
          ? done("redo", t("Redid the changes to {0}", counted(files.length)))
          : done("discard", t("Undid the changes to {0}", counted(files.length)))),
        ...unmerged(t("Skipped, because you changed the same lines")),
      ];
    case "saved":
      return done("save", t("You saved {0} during the work", counted(files.length)));
    case "copy":
      return event.jobId
        ? []
        : [
            {
              tone: "info",
              icon: "git-branch",
              text: t("The task works in a copy of the project"),
              detail: event.path,
            },
          ];
    case "apply":
      if (state === "updated") {
        return [
          ...done("git-merge", t("Updated {0} in the copy", counted(files.length))),
          ...unmerged(t("The task has conflicts to resolve in its copy")),
        ];
      }
      return conflicts.length
        ? unmerged(t("Not applied, because of conflicts"))
        : done("git-merge", t("Applied {0} to the project", counted(files.length)));
    case "commit":
      return done(
        "git-commit",
        t("Committed as {0} on {1}.", event.commit?.slice(0, 9) ?? "", event.branch ?? ""),
      );
    case "push":
      return [
        {
          tone: "info",
          icon: "repo-push",
          text: t("Pushed {0} to {1}", event.branch ?? "", text),
          detail: event.url,
        },
      ];
    case "quick_edit":
      return [{ tone: "info", icon: "zap", text: t("A quick edit was started on this work") }];
    case "diagnostics": {
      const told = t("{0} was told of the editor’s errors", roleName(event.role ?? ""));
      return [{ tone: "info", icon: "bug", text: told, detail: text }];
    }
    case "loaded":
      return [{ tone: "info", icon: "extensions", text: t("Loaded skills and tools"), detail: text }];
    default:
      return [];
  }
}

/**
 * A new session recovers from `transcript` and `overflow` faults. If it cannot, the task's status says so.
 */
function failure({ code, role = "", text = "" }: EventNotice): NoteFields[] {
  if (code === "transcript") return [];
  if (code !== "overflow") return [{ tone: "error", text }];
  return [{ tone: "info", text: t("{0} filled its context", roleName(role)), detail: text }];
}

function appeal({ role = "", checkIds = [], state, code, text }: EventNotice): NoteFields {
  const [who, check] = [roleName(role), checkIds.join(", ")];
  if (state !== "granted")
    return {
      tone: "info",
      text: t("{0} appealed against the command of {1}, and the appeal was rejected", who, check),
      detail: text,
    };
  const granted =
    code === "user"
      ? t("{0} appealed, and you changed the command of {1}", who, check)
      : t("{0} appealed, and a new goal setter changed the command of {1}", who, check);
  return { tone: "warning", text: granted, detail: text };
}
