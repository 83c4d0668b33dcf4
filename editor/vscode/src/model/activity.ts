/** Puts what a session says and does where it belongs: in its job's card, or else in the timeline itself. */

import type { EventNotice } from "../protocol";
import type { Activity, Call, Item, Job, Said } from "./items";

export const MAX_ACTIONS = 50;

/** What these tools record comes as an entry of its own: a question, a job, a goal, a verdict. */
const SHOWN_OTHERWISE = /^(mcp__flower__)?(ask|delegate|update_plan|run_checks|appeal_check|submit_\w+)$/;

export function withJob(items: readonly Item[], event: EventNotice): readonly Item[] {
  return changeJob(items, event, (job) => {
    if (event.state === "started") return { ...job, state: "running", text: event.text ?? "" };
    // A report is the worker's last text, which need not be read twice.
    const last = job.actions.at(-1);
    const actions =
      last?.type === "said" && last.text.trim() === event.text?.trim()
        ? job.actions.slice(0, -1)
        : job.actions;
    return {
      ...job,
      actions,
      state: event.state === "done" ? "done" : "failed",
      report: event.text,
      files: event.files ?? [],
    };
  });
}

export function withMerge(items: readonly Item[], event: EventNotice): readonly Item[] {
  const { conflicts = [] } = event;
  return conflicts.length ? changeJob(items, event, (job) => ({ ...job, conflicts })) : items;
}

export function withText(items: readonly Item[], event: EventNotice): readonly Item[] {
  const said: Said = { type: "said", key: event.seq, role: event.role ?? "", text: event.text ?? "" };
  return event.jobId ? changeJob(items, event, (job) => extend(job, said)) : [...items, said];
}

export function withCall(items: readonly Item[], event: EventNotice): readonly Item[] {
  const { seq: key, callId = "", tool = "", role = "", text: summary = "", path } = event;
  if (SHOWN_OTHERWISE.test(tool)) return items;
  const call: Call = { type: "call", key, callId, tool, summary, path };
  if (event.jobId) return changeJob(items, event, (job) => extend(job, call));
  const last = items.at(-1);
  if (last?.type === "calls" && last.role === role) return items.with(-1, extend(last, call));
  return [...items, { type: "calls", key, role, actions: [call], omitted: 0 }];
}

export function withResult(items: readonly Item[], event: EventNotice): readonly Item[] {
  const isAnswered = (action: Call | Said) => action.type === "call" && action.callId === event.callId;
  const index = items.findLastIndex((item) => "actions" in item && item.actions.some(isAnswered));
  const item = items[index];
  if (!item || !("actions" in item)) return items;
  const result = { text: event.text ?? "", isError: event.isError ?? false };
  const actions = item.actions.map((action) => (isAnswered(action) ? { ...action, result } : action));
  return items.with(index, { ...item, actions });
}

/** A job that began before the timeline does gets a card without its text. */
function changeJob(items: readonly Item[], event: EventNotice, change: (job: Job) => Job): readonly Item[] {
  const { seq: key, at, jobId = "" } = event;
  const job = items.findLast((item): item is Job => item.type === "job" && item.jobId === jobId);
  if (job) return items.with(items.indexOf(job), change(job));
  return [
    ...items,
    change({ type: "job", key, at, jobId, state: "running", text: "", files: [], actions: [], omitted: 0 }),
  ];
}

function extend<A extends Activity>(activity: A, action: Call | Said): A {
  const actions = [...activity.actions, action].slice(-MAX_ACTIONS);
  return { ...activity, actions, omitted: activity.omitted + activity.actions.length + 1 - actions.length };
}
