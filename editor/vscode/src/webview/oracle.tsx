/** Sends a question to the oracle and renders its answer. An unanswered question becomes a draft again. */

import { t } from "@vscode/l10n";
import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { dollars } from "../model/format";
import type { DeltaNotice, StateResult } from "../protocol";
import { Button, Icon } from "./controls";
import { request } from "./host";
import { addToDraft, type Form, fleeting, kept, useValue } from "./state";
import { Markdown } from "./text";
import { steer } from "./timeline/scroller";

/** The server takes text that starts so for a question to the oracle, whatever it was sent as. */
const MARK = /^\s*[?？][\s?？]*/;

interface Consultation {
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

function oracleKey(taskId: string): string {
  return `${taskId}/oracle`;
}

export function useConsultation(taskId: string): Consultation | undefined {
  return useValue<Consultation>(fleeting, oracleKey(taskId))[0];
}

export async function consult({ taskId, seq }: StateResult, form: Form): Promise<void> {
  const [name, question] = [oracleKey(taskId), withoutMark(form.draft).trim()];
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
  return useValue<string>(fleeting, `${oracleKey(taskId)}/answer`)[0];
}

/** Also after a reload, which ends the request. The mark keeps it from reaching the task by mistake. */
export function recoverQuestion(taskId: string): void {
  const name = oracleKey(taskId);
  const question = kept.get<string>(name);
  if (!question || fleeting.get(name)) return;
  const draft = composerDraft(taskId);
  const typedSince = kept.get<string>(draft) ?? "";
  kept.set(draft, `? ${question}`);
  addToDraft(draft, typedSince);
  kept.set(name, undefined);
}

export function OracleAnswer({
  question,
  answer,
  costUsd,
}: {
  question: string;
  answer: string;
  costUsd: number;
}) {
  return (
    <Card question={question} answer={answer}>
      <span class="muted small figure" title={t("Counted apart from the task's cost")}>
        {dollars(costUsd)}
      </span>
    </Card>
  );
}

export function OracleAtWork({ consultation, stream }: { consultation: Consultation; stream?: DeltaNotice }) {
  const leftOver = useRef(stream);
  return (
    <Card
      question={consultation.question}
      answer={stream === leftOver.current ? undefined : stream?.text}
      busy
    >
      <Button look="link" label={t("Cancel")} onClick={consultation.cancel} />
    </Card>
  );
}

interface CardProps {
  question: string;
  answer?: string;
  busy?: boolean;
  children: ComponentChildren;
}

function Card({ question, answer, busy, children }: CardProps) {
  return (
    <article class="card oracle stack tight" aria-label={t("Oracle")} aria-busy={busy}>
      <div class="row">
        <Icon name={busy ? "loading" : "sparkle"} />
        <strong class="grow">{t("Oracle")}</strong>
        {children}
      </div>
      <p class="muted verbatim asked">{question}</p>
      {answer && <Markdown text={answer} />}
    </article>
  );
}
