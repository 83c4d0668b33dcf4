/** Whether a change in a task is worth a notification, and in what words. */

import { t } from "@vscode/l10n";
import { isActive, taskStanding } from "../model/standing";
import { firstLine, spent } from "../model/wording";
import type { StateResult } from "../protocol";

export interface Announcement {
  text: string;
  action: string;
}

export function announcement(before: StateResult | undefined, task: StateResult): Announcement | undefined {
  const question = task.questions.find(
    ({ questionId }) => !before?.questions.some((old) => old.questionId === questionId),
  );
  if (question?.proposal)
    return { text: t("The goal of “{0}” is ready for your approval.", task.title), action: t("Review") };
  if (question) return { text: t("Flower asks: {0}", firstLine(question.text)), action: t("Answer") };
  if (!hasEnded(before, task)) return undefined;
  return { text: `${taskStanding(task).label}: ${task.title} (${spent(task)})`, action: t("Show") };
}

/** The user knows of their own stop, and a task that is cut off is resumed or reported with its server. */
export function hasEnded(before: StateResult | undefined, task: StateResult): boolean {
  return (
    before !== undefined &&
    isActive(before) &&
    !isActive(task) &&
    task.reason !== "user" &&
    task.status !== "interrupted"
  );
}
