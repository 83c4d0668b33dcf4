/** An open question: its options, a field where text is taken, and a way to skip. */

import type { AnswerParams, Question } from "../../protocol";
import { useForm } from "../form";
import { Field, FormError } from "../parts/field";
import { Icon } from "../parts/icon";
import { Markdown } from "../parts/markdown";
import { Phrase } from "../parts/phrase";
import { BudgetField, useBudget } from "./budget-field";
import { ProposalView } from "./proposal";

const PLAIN = { title: "Question", placeholder: "Answer in your own words", skip: "Skip" };
const WORDING: Partial<Record<Question["kind"], typeof PLAIN>> = {
  clarify: { ...PLAIN, skip: "Skip and let it assume" },
  approval: { title: "Approve the goal", placeholder: "Or say what to change", skip: "Not now" },
  unachievable: {
    title: "The goal cannot be met",
    placeholder: "Or say how to amend the goal",
    skip: "Not now",
  },
  budget: { title: "The budget is spent", placeholder: "", skip: "Not now" },
  stuck: { title: "The work is getting nowhere", placeholder: "Or say what would help", skip: "Not now" },
  appeal: { title: "Change this check's command?", placeholder: "", skip: "Skip" },
  edit: { title: "Keep this edit?", placeholder: "", skip: "Skip" },
};

export function QuestionCard({ taskId, question }: { taskId: string; question: Question }) {
  const { questionId, kind, proposal } = question;
  const { title, placeholder, skip } = WORDING[kind] ?? PLAIN;
  const form = useForm(`${taskId}/${questionId}`);
  const text = form.draft.trim() ? form.draft : undefined;
  const budget = useBudget(
    `${taskId}/${questionId}/budget`,
    proposal ? `${proposal.budgetUsd ?? "none"}` : "",
  );
  async function answer(params: Pick<AnswerParams, "text" | "option" | "skip">): Promise<void> {
    const goesOn = !params.skip && params.option !== "stop";
    if (goesOn && budget.invalid) return;
    const budgetUsd = goesOn ? budget.usd : undefined;
    if (await form.submit({ type: "answer", params: { taskId, questionId, budgetUsd, ...params } }))
      budget.forget();
  }
  const sendText = () => text && answer({ text });
  // Text revises a goal, so approving would either drop what was typed or not be an approval.
  const optionsOff = form.busy || (kind === "approval" && text !== undefined);

  return (
    <section class="card question stack" aria-label={title} aria-busy={form.busy}>
      <h2 class="row">
        <Icon name={form.busy ? "loading" : "question"} tone="busy" />
        {title}
      </h2>
      {proposal ? (
        <ProposalView proposal={proposal} budget={budget} />
      ) : (
        <div role="alert">
          <Markdown text={question.text} />
        </div>
      )}
      {kind === "budget" && (
        <BudgetField
          budget={budget}
          label="New budget"
          placeholder="New budget; empty doubles it"
          onEnter={() => answer({ option: "raise" })}
        />
      )}
      <div class={proposal ? "options pinned" : "options"}>
        {question.options.map(({ id, label }) => (
          <button
            key={id}
            type="button"
            class={!proposal ? "choice row" : id === "approve" ? "primary" : "secondary"}
            disabled={optionsOff || (budget.invalid && id !== "stop")}
            onClick={() => answer({ option: id, text })}
          >
            {!proposal && <Icon name="circle-large" tone="quiet" />}
            <span>
              <Phrase text={label} />
            </span>
          </button>
        ))}
      </div>
      {question.freeText && (
        <Field form={form} label="Your answer" placeholder={placeholder} onEnter={sendText} />
      )}
      <FormError form={form} />
      <div class="actions apart">
        <button type="button" class="link" disabled={form.busy} onClick={() => answer({ skip: true })}>
          {skip}
        </button>
        {question.freeText && (
          <button
            type="button"
            class={text ? "primary small" : "secondary small"}
            disabled={!text || form.busy || budget.invalid}
            onClick={sendText}
          >
            Send
          </button>
        )}
      </div>
    </section>
  );
}
