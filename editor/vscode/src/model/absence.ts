/** Summarises what a task did while the user was away. */

import { t } from "@vscode/l10n";
import type { ChartMark, StateResult } from "../protocol";
import { dollars } from "./format";
import type { Item } from "./items";
import type { Timeline } from "./timeline";

const AWAY_MS = 5 * 60_000;

/** The state of a task when the user last looked at it. */
export interface Seen {
  time: number;
  seq: number;
  costUsd: number;
}

interface Fact {
  text: string;
  /** Whether it may need the user's attention. */
  notable?: boolean;
}

export function missedSomething(seen: Seen, task: StateResult, now: number): boolean {
  return now - seen.time >= AWAY_MS && task.seq > seen.seq;
}

/** `marks` cover the whole task. If the timeline starts after the absence did, its counts read like "12+". */
export function digest(from: Seen, to: Seen, timeline: Timeline, marks: readonly ChartMark[]): Fact[] {
  const missed = (seq: number) => seq > from.seq && Math.floor(seq) <= to.seq;
  const more = timeline.from > from.seq + 1 ? "+" : "";
  const marked = (kind: ChartMark["kind"]) =>
    `${marks.filter((mark) => mark.kind === kind && missed(mark.seq)).length}`;
  const listed = (which: (item: Item) => boolean) => {
    const count = timeline.items.filter((item) => missed(item.key) && which(item)).length;
    return count ? `${count}${more}` : "0";
  };
  const fact = (count: string, one: string, many: (count: string) => string, notable?: boolean): Fact[] =>
    count === "0" ? [] : [{ text: count === "1" ? one : many(count), notable }];
  const jobs = listed((item) => item.type === "job");
  const unanswered = listed((item) => item.type === "answered" && item.question.state === "timeout");
  const warnings = listed((item) => item.type === "note" && item.tone !== "info");
  return [
    ...(to.costUsd > from.costUsd ? [{ text: t("{0} spent", dollars(to.costUsd - from.costUsd)) }] : []),
    ...fact(jobs, t("1 job"), (count) => t("{0} jobs", count)),
    ...fact(marked("verdict"), t("1 verdict"), (count) => t("{0} verdicts", count)),
    ...fact(marked("handoff"), t("1 handoff"), (count) => t("{0} handoffs", count)),
    ...fact(
      unanswered,
      t("1 question settled without you"),
      (count) => t("{0} questions settled without you", count),
      true,
    ),
    ...fact(warnings, t("1 warning"), (count) => t("{0} warnings", count), true),
  ];
}
