/** A question to the oracle, from the draft that it leaves to its answer. Unanswered, it is a draft again. */

import type { StateResult } from "../../protocol";
import type { Form } from "../form";
import { request } from "../host";
import { addToDraft, fleeting, kept, useValue } from "../memory";
import { steer } from "../timeline/scroller";

/** The server takes text that starts so for a question to the oracle, whatever it was sent as. */
const MARK = /^\s*[?？][\s?？]*/;

export interface Consultation {
  question: string;
  afterSeq: number;
  cancel(): void;
}

export function isForTheOracle(text: string): boolean {
  return MARK.test(text);
}

export function withoutMark(text: string): string {
  return text.replace(MARK, "");
}

export function composerDraft(taskId: string): string {
  return `${taskId}/composer`;
}

function nameOf(taskId: string): string {
  return `${taskId}/oracle`;
}

export function useConsultation(taskId: string): Consultation | undefined {
  return useValue<Consultation>(fleeting, nameOf(taskId))[0];
}

export async function consult({ taskId, seq }: StateResult, form: Form): Promise<void> {
  const [name, question] = [nameOf(taskId), withoutMark(form.draft).trim()];
  if (!question || fleeting.get(name)) return;
  const control = new AbortController();
  kept.set(name, question);
  form.setDraft("");
  form.setError(undefined);
  fleeting.set(name, { question, afterSeq: seq, cancel: () => control.abort() } satisfies Consultation);
  steer("latest");
  const { done, error, result } = await request("flower/oracle", { taskId, question }, control.signal);
  if (done) kept.set(name, undefined);
  fleeting.set(name, undefined);
  fleeting.set(`${name}/answer`, result?.answer);
  form.setError(error);
  recoverQuestion(taskId);
}

/** For a screen reader, which does not follow the timeline. */
export function useLastAnswer(taskId: string): string | undefined {
  return useValue<string>(fleeting, `${nameOf(taskId)}/answer`)[0];
}

/** Also after a reload, which ends the request. The mark keeps it from reaching the task by mistake. */
export function recoverQuestion(taskId: string): void {
  const name = nameOf(taskId);
  const question = kept.get<string>(name);
  if (!question || fleeting.get(name)) return;
  const draft = composerDraft(taskId);
  const typedSince = kept.get<string>(draft) ?? "";
  kept.set(draft, `? ${question}`);
  addToDraft(draft, typedSince);
  kept.set(name, undefined);
}
