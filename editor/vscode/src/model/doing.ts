/** What a running task is at, and since when. */

import { t } from "@vscode/l10n";
import type { StateResult } from "../protocol";
import type { Item } from "./items";
import type { Entry } from "./notice";
import { ORACLE } from "./streams";
import { roleName } from "./wording";

/** The session outside the jobs that has the turn. */
export interface Lead {
  role?: string;
  since: string;
}

export function leadAfter(lead: Lead | undefined, { method, params }: Entry): Lead | undefined {
  if (method !== "flower/event" || params.role === ORACLE) return lead;
  const { kind, state, role, jobId, at } = params;
  if (kind === "step") return { role: params.step === "work" ? "coordinator" : undefined, since: at };
  if ((kind === "job" && state !== "started") || kind === "check") return { ...lead, since: at };
  const speaks = kind === "session" || kind === "text" || kind === "tool_call";
  return speaks && !jobId && role !== lead?.role ? { role, since: at } : lead;
}

export function doing(
  task: StateResult,
  items: readonly Item[],
  lead?: Lead,
): { text: string; since: string } {
  const found = activity(items.slice(items.findLastIndex(({ type }) => type === "step") + 1), lead);
  // Time that the task spent stopped or waiting does not count.
  return {
    text: found.text,
    since: Date.parse(found.since) > Date.parse(task.since) ? found.since : task.since,
  };
}

function activity(items: readonly Item[], lead?: Lead): { text: string; since: string } {
  const jobs = items.flatMap((item) => (item.type === "job" && item.state === "running" ? item : []));
  if (jobs[0]) {
    const text =
      jobs.length === 1 ? t("A worker is on its job") : t("{0} workers are on their jobs", jobs.length);
    return { text, since: jobs[0].at };
  }
  const pass = items.findLast((item) => item.type === "runs");
  if (pass && !pass.over && pass.runs.some(({ result }) => !result))
    return { text: t("Running the checks"), since: pass.at };
  const { role, since = "" } = lead ?? {};
  const texts = new Map([
    ["clarifier", t("Finding out what is wanted")],
    ["goal_setter", t("Writing the checks")],
    ["coordinator", t("Planning the next move")],
    ["judge", t("The judge is ruling")],
  ]);
  return {
    text: role ? (texts.get(role) ?? t("{0} is at work", roleName(role))) : t("Getting ready"),
    since,
  };
}
