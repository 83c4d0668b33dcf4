/** Gathers handoffs into items: one for each, but one for all of a job's, which would push its card out of sight. */

import type { HandoffNotice } from "../protocol";
import type { Handoffs, Item } from "./items";

export const MAX_HANDOFFS = 20;

export function withHandoff(items: readonly Item[], notice: HandoffNotice): readonly Item[] {
  // The header's meter shows that one is near.
  if (notice.phase === "near" || notice.role === "oracle") return items;
  const { seq: key, role, jobId } = notice;
  const last = items.findLast(
    (item): item is Handoffs => item.type === "handoffs" && item.role === role && item.jobId === jobId,
  );
  if (last && (last.writing || jobId)) return items.with(items.indexOf(last), advance(last, notice));
  return [
    ...items,
    advance({ type: "handoffs", key, role, jobId, writing: false, done: [], count: 0 }, notice),
  ];
}

function advance(handoffs: Handoffs, notice: HandoffNotice): Handoffs {
  if (notice.phase === "writing") return { ...handoffs, writing: true };
  const done = [...handoffs.done, notice].slice(-MAX_HANDOFFS);
  return { ...handoffs, writing: false, done, count: handoffs.count + 1 };
}
