/** Describes the status of a task and its checks, for the panel, the status bar and notifications. */

import { t } from "@vscode/l10n";
import type { Activity, Check, CheckResult, StateResult } from "../protocol";
import { firstLine, roleName, spent } from "./format";

export type Tone = "busy" | "attention" | "good" | "bad" | "quiet";

export interface Badge {
  label: string;
  /** The name of a codicon. */
  icon: string;
  tone: Tone;
}

type Status = Pick<StateResult, "status" | "reason" | "step" | "isWork" | "verdict">;

export function verdictBadge(state: CheckResult["state"]): Badge {
  switch (state) {
    case "achieved":
      return { label: t("Achieved"), icon: "pass-filled", tone: "good" };
    case "not_achieved":
      return { label: t("Not achieved"), icon: "error", tone: "bad" };
    case "unachievable":
      return { label: t("Unachievable"), icon: "warning", tone: "attention" };
    case "not_run":
      return { label: t("Not run"), icon: "circle-large", tone: "quiet" };
  }
}

/** Translates the remarks that the server attaches to a check's result. */
export function remarkLabels({ remarks = [] }: CheckResult): string[] {
  const labels = {
    flaky: t("flaky"),
    timed_out: t("timed out"),
    deferred: t("deferred"),
    appealed: t("appealed"),
  };
  return remarks.map((remark) => labels[remark] ?? remark);
}

/** Describes what a running task is doing. */
export function activityText(activity: Activity | undefined): string {
  const { kind, role = "", jobs = [] } = activity ?? {};
  switch (kind) {
    case "jobs":
      return jobs.length === 1 ? t("1 worker is running") : t("{0} workers are running", jobs.length);
    case "check":
      return t("Running the checks");
    case "role": {
      const texts = new Map([
        ["clarifier", t("Clarifying the requirements")],
        ["goal_setter", t("Writing the checks")],
        ["coordinator", t("Planning what to do next")],
        ["judge", t("The judge is reviewing the work")],
      ]);
      return texts.get(role) ?? t("{0} is working", roleName(role));
    }
    default:
      return t("Getting ready");
  }
}

export function isActive({ status }: Pick<Status, "status">): boolean {
  return status === "running" || status === "waiting";
}

export function taskBadge({ status, reason = "", step = "", isWork, verdict }: Status): Badge {
  switch (status) {
    case "running": {
      const labels = new Map([
        ["clarify", t("Clarifying")],
        ["goal", t("Setting the goal")],
      ]);
      return {
        label: isWork ? t("Working") : (labels.get(step) ?? t("Running")),
        icon: "loading",
        tone: "busy",
      };
    }
    case "waiting": {
      if (reason === "question")
        return { label: t("Needs your answer"), icon: "question", tone: "attention" };
      const labels: Record<string, string> = {
        offline: t("Offline"),
        rate_limit: t("Rate limited"),
        quota: t("Waiting for quota"),
        tree: t("Waiting for another task"),
      };
      return { label: labels[reason] ?? t("Waiting to retry"), icon: "watch", tone: "attention" };
    }
    case "done":
      if (reason === "accepted") return { label: t("Accepted"), icon: "pass", tone: "quiet" };
      if (reason !== "achieved") return { label: t("Finished, not judged"), icon: "pass", tone: "quiet" };
      return verdict?.stale ? changedSince(verdictBadge("achieved"), "history") : verdictBadge("achieved");
    case "stopped":
      return {
        label: whyStopped(reason),
        icon: "stop-circle",
        tone: reason === "user" ? "quiet" : "attention",
      };
    case "failed":
      return { label: t("Failed"), icon: "error", tone: "bad" };
    case "interrupted":
      return { label: t("Interrupted"), icon: "debug-disconnect", tone: "attention" };
  }
}

function whyStopped(reason: string): string {
  const labels = new Map([
    ["rounds", t("Not achieved")],
    ["unachievable", t("Unachievable")],
    ["not_approved", t("Not approved")],
    ["budget", t("Out of budget")],
    ["max_time", t("Out of time")],
    ["no_progress", t("No progress")],
    ["degraded_handoffs", t("Handoffs keep failing")],
    ["startup_floor", t("Window too small")],
    ["auth", t("Credential refused")],
    ["quota", t("Out of quota")],
    ["refusal", t("Declined by the model")],
    ["outage", t("Service unreachable")],
  ]);
  return labels.get(reason) ?? t("Stopped");
}

function changedSince({ label }: Badge, icon: string): Badge {
  return { label: t("{0}, changed since", label), icon, tone: "quiet" };
}

export function checkBadge(task: StateResult, check: Check): Badge {
  if (task.byHand.includes(check.id)) return { label: t("To check by hand"), icon: "eye", tone: "attention" };
  const result = task.verdict?.checks.find(({ id }) => id === check.id);
  if (!result) return { label: t("Not judged yet"), icon: "circle-large", tone: "quiet" };
  const ruling = verdictBadge(result.state);
  return task.verdict?.stale ? changedSince(ruling, ruling.icon) : ruling;
}

/** Counts the goal's current checks that the last verdict found achieved. */
export function checksPassed({ checks, verdict }: StateResult): number {
  return checks.filter(({ id }) =>
    verdict?.checks.some((result) => result.id === id && result.state === "achieved"),
  ).length;
}

interface Announcement {
  text: string;
  action: string;
}

/** Returns the notification for a change in a task, if the change needs one. */
export function announcement(before: StateResult | undefined, task: StateResult): Announcement | undefined {
  const question = task.questions.find(
    ({ questionId }) => !before?.questions.some((old) => old.questionId === questionId),
  );
  if (question?.proposal)
    return { text: t("The goal of “{0}” is ready for your approval.", task.title), action: t("Review") };
  if (question) return { text: t("Flower asks: {0}", firstLine(question.text)), action: t("Answer") };
  if (!hasEnded(before, task)) return undefined;
  return { text: `${taskBadge(task).label}: ${task.title} (${spent(task)})`, action: t("Show") };
}

/**
 * A stop by the user needs no notice, and an interrupted task is resumed or reported along with its server.
 */
export function hasEnded(before: StateResult | undefined, task: StateResult): boolean {
  return (
    before !== undefined &&
    isActive(before) &&
    !isActive(task) &&
    task.reason !== "user" &&
    task.status !== "interrupted"
  );
}
