/** The timeline's plain items: what a role says, a closed question, a note and the oracle's answer. */

import type { Note } from "../../model/items";
import type { Tone } from "../../model/standing";
import { capitalised, dollars } from "../../model/wording";
import type { Question } from "../../protocol";
import { Icon } from "../parts/icon";
import { Markdown } from "../parts/markdown";

const UNANSWERED: Partial<Record<Question["state"], string>> = {
  skipped: "Skipped",
  timeout: "Not answered in time",
  withdrawn: "Withdrawn",
};

const NOTES: Record<Note["tone"], { name: string; tone: Tone; label: string }> = {
  info: { name: "info", tone: "quiet", label: "Note" },
  warning: { name: "warning", tone: "attention", label: "Warning" },
  error: { name: "error", tone: "bad", label: "Error" },
  retry: { name: "sync", tone: "attention", label: "Retry" },
};

export function Speech({ speaker, text }: { speaker: string; text: string }) {
  return (
    <div>
      <p class="speaker">{capitalised(speaker)}</p>
      <Markdown text={text} />
    </div>
  );
}

export function Answered({ question }: { question: Question }) {
  if (question.proposal && question.option) {
    return (
      <div class="row">
        <Icon name="checklist" tone="quiet" />
        <div class="grow">
          <p class="muted">You approved the goal{question.option === "leave" && ", and no more questions"}</p>
          <Markdown text={question.proposal.statement} />
        </div>
      </div>
    );
  }
  const chosen = question.options.find(({ id }) => id === question.option)?.label;
  const reply = [chosen, question.answer].filter(Boolean).join("\n");
  return (
    <div class="stack">
      <Speech speaker={question.role ?? "flower"} text={question.proposal?.statement ?? question.text} />
      {reply ? (
        <p class="own verbatim">{reply}</p>
      ) : (
        <p class="own muted">{UNANSWERED[question.state] ?? "Answered"}</p>
      )}
    </div>
  );
}

export function NoteLine({ note }: { note: Note }) {
  return (
    <div class="row">
      <Icon {...NOTES[note.tone]} />
      <div class="grow">
        <p class="verbatim">{note.text}</p>
        {note.retryAt && <p class="muted">Retry at {new Date(note.retryAt).toLocaleTimeString()}</p>}
      </div>
    </div>
  );
}

export function OracleCard({
  question,
  answer,
  costUsd,
}: {
  question: string;
  answer: string;
  costUsd: number;
}) {
  return (
    <article class="card oracle stack" aria-label="Oracle">
      <div class="row">
        <Icon name="sparkle" />
        <strong class="grow">Oracle</strong>
        <span class="muted" title="Counted apart from the task's cost">
          {dollars(costUsd)}
        </span>
      </div>
      <p class="muted verbatim">{question}</p>
      <Markdown text={answer} />
    </article>
  );
}
