/** How a task and its checks stand, in the words and icons that the panel and the status bar share. */

import type { Check, CheckResult, StateResult } from "../protocol";
import { capitalised } from "./wording";

export type Tone = "busy" | "attention" | "good" | "bad" | "quiet";

export interface Standing {
  label: string;
  /** The name of a codicon. */
  icon: string;
  tone: Tone;
}

const AT_WORK: Record<string, string> = { clarify: "Clarifying", goal: "Setting the goal", work: "Working" };
const WAITING: Record<string, string> = { offline: "Offline", rate_limit: "Rate limited" };
const STOPPED: Record<string, string> = {
  rounds: "Not achieved",
  unachievable: "Unachievable",
  budget: "Out of budget",
  max_time: "Out of time",
  no_progress: "Getting nowhere",
  degraded_handoffs: "Handoffs keep failing",
  startup_floor: "Window too small",
};

export const RULINGS: Record<CheckResult["state"], Standing> = {
  achieved: { label: "Achieved", icon: "pass-filled", tone: "good" },
  not_achieved: { label: "Not achieved", icon: "error", tone: "bad" },
  unachievable: { label: "Unachievable", icon: "warning", tone: "attention" },
  not_run: { label: "Not run", icon: "circle-large", tone: "quiet" },
};

/** What sets a command's run apart from a plain pass or failure. */
export function remarks({ flaky, timedOut, deferred, original }: CheckResult): string[] {
  const facts = { flaky, "timed out": timedOut, deferred, appealed: original };
  return Object.entries(facts).flatMap(([remark, holds]) => (holds ? [remark] : []));
}

export function isActive(task: StateResult): boolean {
  return task.status === "running" || task.status === "waiting";
}

export function taskStanding({ status, reason = "", step = "", verdict }: StateResult): Standing {
  switch (status) {
    case "running":
      return { label: AT_WORK[step] ?? "Running", icon: "loading", tone: "busy" };
    case "waiting":
      if (reason === "question") return { label: "Needs your answer", icon: "question", tone: "attention" };
      return { label: WAITING[reason] ?? "Waiting to retry", icon: "watch", tone: "attention" };
    case "done":
      if (reason !== "achieved") return { label: capitalised(reason || "done"), icon: "pass", tone: "quiet" };
      return verdict?.stale
        ? { label: "Achieved, changed since", icon: "history", tone: "quiet" }
        : RULINGS.achieved;
    case "stopped":
      return {
        label: STOPPED[reason] ?? "Stopped",
        icon: "stop-circle",
        tone: reason === "user" ? "quiet" : "attention",
      };
    case "failed":
      return { label: "Failed", icon: "error", tone: "bad" };
    case "interrupted":
      return { label: "Interrupted", icon: "debug-disconnect", tone: "attention" };
  }
}

export function checkStanding(task: StateResult, check: Check): Standing {
  if (task.byHand.includes(check.id)) return { label: "To check by hand", icon: "eye", tone: "attention" };
  const result = task.verdict?.checks.find(({ id }) => id === check.id);
  if (!result) return { label: "Not judged yet", icon: "circle-large", tone: "quiet" };
  const ruling = RULINGS[result.state];
  return task.verdict?.stale ? { ...ruling, label: `${ruling.label}, changed since`, tone: "quiet" } : ruling;
}

/** How many of the goal's present checks the last verdict found achieved. */
export function checksPassed({ checks, verdict }: StateResult): number {
  return checks.filter(({ id }) =>
    verdict?.checks.some((result) => result.id === id && result.state === "achieved"),
  ).length;
}
