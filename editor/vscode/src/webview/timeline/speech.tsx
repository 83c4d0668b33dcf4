/** The conversation: what a role says, the user's messages, and the questions that have closed. */

import { t } from "@vscode/l10n";
import { labelOf, wordingOf } from "../../model/choices";
import type { Message } from "../../model/items";
import { spelled } from "../../model/spelling";
import { roleName } from "../../model/wording";
import type { Question } from "../../protocol";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";
import { Markdown } from "../parts/markdown";
import { Asked } from "../questions/asked";
import type { Phase } from "./job";

export function Speech({ role, text }: { role: string; text: string }) {
  return (
    <div>
      <p class="label">{roleName(role)}</p>
      <Markdown text={text} />
    </div>
  );
}

export function MessageBubble({ message: { text, heardBy }, phase }: { message: Message; phase: Phase }) {
  const delivered = heardBy.length > 0;
  return (
    <>
      <p class="own verbatim">{text}</p>
      {(delivered || phase !== "past") && (
        <p class="receipt muted small" title={heardBy.map(roleName).join(", ")} aria-live="polite">
          <Icon name={delivered ? "check" : "clockface"} />
          {delivered ? t("Delivered") : t("Queued")}
        </p>
      )}
    </>
  );
}

export function Answered({ question }: { question: Question }) {
  const chosen = question.options.find(({ id }) => id === question.option);
  const unanswered = {
    open: "",
    answered: t("Answered"),
    skipped: t("Skipped"),
    timeout: t("Settled without you"),
    withdrawn: t("Withdrawn"),
  };
  const reply = [chosen && labelOf(question, chosen), question.answer].filter(Boolean).join("\n");
  const { icon, title } = wordingOf(question);
  const summary = (
    <>
      <Icon name={icon} tone="quiet" />
      {question.permission?.tool === "Bash" ? (
        <span class="grow muted clipped typed">{spelled(question.permission.input)}</span>
      ) : (
        <span class="grow muted">{title}</span>
      )}
    </>
  );
  return (
    <div class="stack tight">
      {question.kind === "clarify" ? (
        <Speech role={question.role ?? "flower"} text={question.text} />
      ) : (
        <Fold summary={summary}>
          <Asked question={question} />
        </Fold>
      )}
      <p class={reply ? "own verbatim" : "own absent"}>{reply || unanswered[question.state]}</p>
    </div>
  );
}
