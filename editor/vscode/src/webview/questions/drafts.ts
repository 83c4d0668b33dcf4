/** Names the drafts of a task's questions, and clears up after those that have closed. */

import type { StateResult } from "../../protocol";
import { isBeingSent } from "../form";
import { addToDraft, kept } from "../memory";

export function answerDraft(taskId: string, questionId: string): string {
  return `${taskId}/answer/${questionId}`;
}

export function termsDraft(taskId: string, questionId: string): string {
  return `${taskId}/terms/${questionId}`;
}

/** A question can time out, or be answered elsewhere, under the user's hands. Their words move to `heir`. */
export function rescueDrafts({ taskId, questions }: StateResult, heir: string): void {
  const open = questions.flatMap(({ questionId }) => [
    answerDraft(taskId, questionId),
    termsDraft(taskId, questionId),
  ]);
  for (const name of kept.names().filter((name) => !open.includes(name) && !isBeingSent(name))) {
    const isAnswer = name.startsWith(answerDraft(taskId, ""));
    if (isAnswer) addToDraft(heir, kept.get<string>(name) ?? "");
    if (isAnswer || name.startsWith(termsDraft(taskId, ""))) kept.set(name, undefined);
  }
}
