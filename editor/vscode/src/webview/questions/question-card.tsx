/** An open question: its options, a field where text is taken, and a way to skip. */

import { t } from "@vscode/l10n";
import { useRef } from "preact/hooks";
import { labelOf, wordingOf } from "../../model/choices";
import type { AnswerParams, Question, StateResult } from "../../protocol";
import { composerDraft, consult, isForTheOracle, useConsultation } from "../foot/oracle";
import { useForm } from "../form";
import { request } from "../host";
import { addToDraft } from "../memory";
import { Button } from "../parts/buttons";
import { Field, Refusal } from "../parts/field";
import { Icon } from "../parts/icon";
import { Phrase } from "../parts/phrase";
import { Asked, Grants } from "./asked";
import { answerDraft, termsDraft } from "./drafts";
import { useNumberKeys } from "./number-keys";
import { ProposalView } from "./proposal";
import { BudgetField, useTerms } from "./terms";

export function QuestionCard({ task, question }: { task: StateResult; question: Question }) {
  const { taskId } = task;
  const { questionId, kind, proposal, permission } = question;
  const { title, icon, placeholder, skip } = wordingOf(question);
  const form = useForm(answerDraft(taskId, questionId));
  const terms = useTerms(termsDraft(taskId, questionId), task, question);
  const consultation = useConsultation(taskId);
  const card = useRef<HTMLElement>(null);
  useNumberKeys(card);
  const toOracle = isForTheOracle(form.draft);
  const text = form.draft.trim() && !toOracle ? form.draft : undefined;

  function answer(params: Pick<AnswerParams, "text" | "option" | "skip">): void {
    const goesOn = !params.skip && params.option !== "stop";
    if (goesOn && terms.invalid) return;
    const unsent = params.text ? "" : form.draft;
    void form
      .submit(() => request("flower/answer", { taskId, questionId, ...(goesOn && terms.changes), ...params }))
      .then((done) => done && addToDraft(composerDraft(taskId), unsent));
  }
  function sendText(): void {
    if (toOracle) void consult(task, form);
    else if (text) answer({ text });
  }
  // Text revises a goal, so approving would either drop what was typed or not be an approval.
  const optionsOff = form.busy || (kind === "approval" && text !== undefined);

  return (
    <section class="card question stack" ref={card} aria-label={title} aria-busy={form.busy}>
      <h2 class="row">
        <Icon name={form.busy ? "loading" : icon} tone="busy" />
        {title}
      </h2>
      <div role="alert">
        <Asked question={question} />
      </div>
      {proposal && <ProposalView taskId={taskId} proposal={proposal} terms={terms} />}
      {kind === "budget" && (
        <BudgetField terms={terms} label={t("New budget")} onEnter={() => answer({ option: "raise" })} />
      )}
      <div class={proposal ? "options pinned" : "options"}>
        {question.options.map((option, index) => (
          <button
            key={option.id}
            type="button"
            class={proposal && index === 0 ? "choice row primary" : "choice row"}
            aria-keyshortcuts={index < 9 ? `${index + 1}` : undefined}
            disabled={optionsOff || (terms.invalid && option.id !== "stop")}
            // The second half of a double click may land on the next question.
            onClick={(event) => event.detail > 1 || answer({ option: option.id, text })}
          >
            <span class="key" aria-hidden="true">
              {index + 1}
            </span>
            <span class="grow">
              <Phrase text={labelOf(question, option)} />
              {permission && option.id === "always" && <Grants grants={permission.grants} />}
            </span>
          </button>
        ))}
        {proposal && <Refusal text={form.error} />}
      </div>
      {question.freeText && (
        <Field form={form} label={t("Your answer")} placeholder={placeholder} onEnter={sendText} />
      )}
      {!proposal && <Refusal text={form.error} />}
      <div class="actions apart">
        <Button look="link" small label={skip} disabled={form.busy} onClick={() => answer({ skip: true })} />
        {form.draft.trim() && (
          <Button
            look="primary"
            small
            label={toOracle ? t("Ask the Oracle") : t("Answer")}
            disabled={form.busy || (toOracle ? consultation !== undefined : terms.invalid)}
            onClick={sendText}
          />
        )}
      </div>
    </section>
  );
}
