/** Describes the status of a task and its checks, for the panel, the status bar and notifications. */

import { t } from "@vscode/l10n";
import type { Activity, Check, CheckResult, Finding, StateResult, Verdict } from "../protocol";
import { firstLine, roleName, spent } from "./format";

export type Tone = "busy" | "attention" | "good" | "bad" | "quiet";

export interface Badge {
  label: string;
  /** The name of a codicon. */
  icon: string;
  tone: Tone;
}

type Status = Pick<StateResult, "status" | "reason" | "step" | "isWork" | "stale" | "toReview" | "needsYou">;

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

/** The id of the project's test suite, in places where a check's id may appear. */
export const SUITE = "suite";

export function blocks({ blocking, excused }: Finding): boolean {
  return blocking && excused === undefined;
}

export function findingBadge(finding: Finding): Badge {
  return blocks(finding)
    ? { label: t("Blocking"), icon: "error", tone: "bad" }
    : { label: t("To review"), icon: "warning", tone: "attention" };
}

/** Counts the blocking findings, if there are any. They can fail a round in which every check passed. */
export function blockingText(verdict: Verdict | undefined): string | undefined {
  const count = verdict?.findings?.filter(blocks).length;
  if (!count) return undefined;
  return count === 1 ? t("1 blocking finding") : t("{0} blocking findings", count);
}

export function suiteResult({ suite, suiteState: state }: Verdict): CheckResult | undefined {
  return suite && state && { ...suite, state, text: t("Test suite"), reason: suite.failure };
}

/** Describes what a running task is doing. */
export function activityText(activity: Activity | undefined): string {
  const { kind, role = "", jobs = [] } = activity ?? {};
  switch (kind) {
    case "jobs":
      return jobs.length === 1 ? t("1 worker is running") : t("{0} workers are running", jobs.length);
    case "check":
      return t("Running the checks");
    case "proof":
      return t("Testing the evidence in a copy");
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

export function taskBadge({
  status,
  reason = "",
  step = "",
  isWork,
  stale,
  toReview = 0,
  needsYou = 0,
}: Status): Badge {
  switch (status) {
    case "queued":
      return reason === "blocked"
        ? { label: t("Its predecessor is not done"), icon: "circle-slash", tone: "attention" }
        : { label: t("Queued"), icon: "circle-large", tone: "quiet" };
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
        slot: t("Waiting for another task"),
      };
      return { label: labels[reason] ?? t("Waiting to retry"), icon: "watch", tone: "attention" };
    }
    case "done": {
      if (!isJudged(reason)) return { label: t("Finished, not judged"), icon: "pass", tone: "quiet" };
      const outcome: Badge =
        reason === "accepted"
          ? { label: t("Done. {0}", needsYouText(needsYou)), icon: "eye", tone: "attention" }
          : verdictBadge("achieved");
      const label = toReview === 1 ? t("Done, 1 thing to review") : t("Done, {0} things to review", toReview);
      const badge: Badge =
        toReview === 0 || reason === "accepted" ? outcome : { label, icon: "warning", tone: "attention" };
      return stale ? changedSince(badge, "history") : badge;
    }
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

export function needsYouText(count: number): string {
  return count === 1 ? t("1 check needs you") : t("{0} checks need you", count);
}

export function byHandBadge(): Badge {
  return { label: t("To check by hand"), icon: "eye", tone: "attention" };
}

function isJudged(reason: string | undefined): boolean {
  return reason === "achieved" || reason === "accepted";
}

/** Replaces the message of a task that is done, since that still reports the pass. */
export function staleMessage({ reason, stale }: Status): string | undefined {
  if (!(stale && isJudged(reason))) return undefined;
  return t("The verdict is stale. Run the checks, or send a message to have the work judged again.");
}

/** The task's status in a few words, with the findings that block it. */
export function statusLabel(task: Status & Pick<StateResult, "verdict" | "followUp">): string {
  const { label } = taskBadge(task);
  const own = task.followUp && task.status !== "done" ? t("Follow-up: {0}", label) : label;
  return [own, !task.stale && blockingText(task.verdict)].filter(Boolean).join(" · ");
}

function whyStopped(reason: string): string {
  const labels = new Map([
    ["rounds", t("Not achieved")],
    ["unachievable", t("Unachievable")],
    ["not_approved", t("Not approved")],
    ["budget", t("Out of budget")],
    ["queue_budget", t("The queue is out of budget")],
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
  if (task.byHand.includes(check.id)) return byHandBadge();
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
  return { text: `${statusLabel(task)}: ${task.title} (${spent(task)})`, action: t("Show") };
}

/**
 * A stop by the user needs no notice, and neither does a task that goes back into the queue. An interrupted
 * task is resumed or reported along with its server.
 */
export function hasEnded(before: StateResult | undefined, task: StateResult): boolean {
  return (
    before !== undefined &&
    isActive(before) &&
    !isActive(task) &&
    task.reason !== "user" &&
    task.status !== "queued" &&
    task.status !== "interrupted"
  );
}
