/** Sends a question to the oracle and renders its answer. An unanswered question becomes a draft again. */

import { t } from "@vscode/l10n";
import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { dollars } from "../model/format";
import type { DeltaNotice, StateResult } from "../protocol";
import { Button, Icon } from "./controls";
import { request } from "./host";
import { addToDraft, type Form, persistent, transient, useValue } from "./state";
import { Markdown } from "./text";
import { scrollTimeline } from "./timeline/scroller";

/** The server routes any text with this prefix to the oracle, whichever request carries it. */
const ORACLE_PREFIX = /^\s*[?？][\s?？]*/;

interface OracleRequest {
  question: string;
  afterSeq: number;
  cancel(): void;
}

export function isForTheOracle(text: string): boolean {
  return ORACLE_PREFIX.test(text);
}

export function withoutOraclePrefix(text: string): string {
  return text.replace(ORACLE_PREFIX, "");
}

export function composerDraft(taskId: string): string {
  return `${taskId}/composer`;
}

function oracleKey(taskId: string): string {
  return `${taskId}/oracle`;
}

export function useOracleRequest(taskId: string): OracleRequest | undefined {
  return useValue<OracleRequest>(transient, oracleKey(taskId))[0];
}

export async function askOracle({ taskId, seq }: StateResult, form: Form): Promise<void> {
  const [name, question] = [oracleKey(taskId), withoutOraclePrefix(form.draft).trim()];
  if (!question || transient.get(name)) return;
  const control = new AbortController();
  persistent.set(name, question);
  form.setDraft("");
  form.setError(undefined);
  transient.set(name, { question, afterSeq: seq, cancel: () => control.abort() } satisfies OracleRequest);
  scrollTimeline("latest");
  const { done, error, result } = await request("flower/oracle", { taskId, question }, control.signal);
  if (done) persistent.set(name, undefined);
  transient.set(name, undefined);
  transient.set(`${name}/answer`, result?.answer);
  form.setError(error);
  recoverQuestion(taskId);
}

/** Returns the last answer for a screen reader, which does not announce changes in the timeline. */
export function useLastAnswer(taskId: string): string | undefined {
  return useValue<string>(transient, `${oracleKey(taskId)}/answer`)[0];
}

/**
 * Restores an unanswered question as a draft, also after a reload. The prefix keeps it from going to the
 * task.
 */
export function recoverQuestion(taskId: string): void {
  const name = oracleKey(taskId);
  const question = persistent.get<string>(name);
  if (!question || transient.get(name)) return;
  const draft = composerDraft(taskId);
  const typedSince = persistent.get<string>(draft) ?? "";
  persistent.set(draft, `? ${question}`);
  addToDraft(draft, typedSince);
  persistent.set(name, undefined);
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
      <span class="muted small figure" title={t("Not included in the task's cost")}>
        {dollars(costUsd)}
      </span>
    </Card>
  );
}

export function PendingOracleAnswer({
  oracleRequest,
  stream,
}: {
  oracleRequest: OracleRequest;
  stream?: DeltaNotice;
}) {
  const leftOver = useRef(stream);
  return (
    <Card
      question={oracleRequest.question}
      answer={stream === leftOver.current ? undefined : stream?.text}
      busy
    >
      <Button look="link" label={t("Cancel")} onClick={oracleRequest.cancel} />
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
