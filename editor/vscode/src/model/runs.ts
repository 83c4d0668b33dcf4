/** Gathers one pass over the checks' commands into one item. */

import type { EventNotice } from "../protocol";
import type { Item, Runs } from "./items";

export function withRun(items: readonly Item[], event: EventNotice): readonly Item[] {
  const { result, checkIds: [checkId = ""] = [] } = event;
  const run = { checkId, command: result?.run ?? event.text ?? "", result };
  const pass = openPass(items);
  if (!pass) return [...items, { type: "runs", key: event.seq, at: event.at, runs: [run], over: false }];
  // The coordinator's own tries have no entry that ends them, so the start of the next pass does.
  const moved = pass !== items.at(-1) || pass.runs.some((earlier) => earlier.checkId === checkId);
  if (moved && pass.runs.every((earlier) => earlier.result)) return withRun(withPassEnded(items), event);
  const index = pass.runs.findIndex((earlier) => earlier.checkId === checkId);
  const runs = index < 0 ? [...pass.runs, run] : pass.runs.with(index, run);
  return items.with(items.indexOf(pass), { ...pass, runs });
}

export function withPassEnded(items: readonly Item[], round?: number): readonly Item[] {
  const pass = openPass(items);
  return pass ? items.with(items.indexOf(pass), { ...pass, over: true, round }) : items;
}

function openPass(items: readonly Item[]): Runs | undefined {
  const last = items.findLast((item) => item.type === "runs" || item.type === "step");
  return last?.type === "runs" && !last.over ? last : undefined;
}
