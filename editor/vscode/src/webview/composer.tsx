/** Renders the composer: one field for messages, answers, quick edits and questions to the oracle. */

import { t } from "@vscode/l10n";
import { useLayoutEffect, useRef } from "preact/hooks";
import { type Prompt, withContext } from "../model/context";
import { isActive } from "../model/status";
import type { Question, StateResult } from "../protocol";
import { ErrorMessage, IconButton, isComposing } from "./controls";
import { request, send } from "./host";
import {
  askOracle,
  composerDraft,
  isForTheOracle,
  recoverQuestion,
  useLastAnswer,
  useOracleRequest,
  withoutOraclePrefix,
} from "./oracle";
import { AddContext, addToPrompt, Choices, PromptField, type PromptForm, usePrompt } from "./prompt";
import { moveOrphanedDrafts, persistent, useValue } from "./state";
import { scrollTimeline } from "./timeline/scroller";

/** `task`, `quick`, `oracle`, or the id of the question that the text answers. */
type Recipient = string;

function recipientKey(taskId: string): string {
  return `${taskId}/addressee`;
}

/** Puts the cursor in the composer, for that recipient. */
export function compose(taskId: string, to: "task" | "quick"): void {
  persistent.set(recipientKey(taskId), to);
  addToPrompt(composerDraft(taskId));
}

/** `oracleAnswer` is the key of the oracle's answer at the end of the timeline, if there is one. */
export function Composer({ task, oracleAnswer }: { task: StateResult; oracleAnswer?: number }) {
  const { taskId } = task;
  const form = usePrompt(composerDraft(taskId));
  const question = task.questions.find(({ freeText }) => freeText);
  const choices = recipients(task, question);
  const [chosen, choose] = useValue<Recipient>(persistent, recipientKey(taskId));
  // A draft that was begun before the question is no answer to it.
  const meant = chosen ?? (question && !form.draft ? question.questionId : "task");
  const offered = choices.map(([id]) => id);
  const possible = [meant, "task", "quick"].find((id) => offered.includes(id));
  const to = isForTheOracle(form.draft) ? "oracle" : (possible ?? "oracle");
  const oracleRequest = useOracleRequest(taskId);
  const answer = useLastAnswer(taskId);
  const ready =
    withoutOraclePrefix(form.draft).trim() !== "" && !form.busy && !(to === "oracle" && oracleRequest);
  const { label, placeholder, action } = composerTexts(task, to, question);

  function address(recipient: Recipient): void {
    choose(recipient);
    form.setError(undefined);
    if (recipient !== "oracle") form.setDraft(withoutOraclePrefix(form.draft));
  }

  function type(text: string): void {
    if (chosen !== "oracle" && !(text && form.draft))
      choose(text ? (isForTheOracle(text) ? chosen : to) : undefined);
    form.setDraft(text);
    if (form.error) form.setError(undefined);
  }

  function cancel(): void {
    form.setError(undefined);
    oracleRequest?.cancel();
  }

  function deliver(prompt: Prompt, interrupt: boolean) {
    if (to === "quick") return send({ type: "start", mode: "quick", prompt });
    if (to !== "task") return request("flower/answer", { taskId, questionId: to, ...prompt });
    if (isActive(task)) return request("flower/send", { taskId, interrupt, ...prompt });
    return send({ type: "resume", taskId, message: prompt });
  }

  async function submit(interrupt: boolean): Promise<void> {
    if (!ready) return;
    if (to !== "oracle") {
      if (!(await form.submitPrompt((prompt) => deliver(prompt, interrupt)))) return;
      choose(undefined);
      scrollTimeline("latest");
    } else if (form.items.some(({ attachment }) => attachment)) {
      form.setError(t("The oracle takes no attachments. Name a file of the project in the question."));
    } else {
      choose("oracle");
      form.setItems([]);
      await askOracle(task, { ...form, draft: withContext(form.draft, form.items).text });
    }
  }

  // What the user types after an answer of the oracle's is most likely for the oracle too.
  const earlierAnswer = useRef(oracleAnswer);
  useLayoutEffect(() => {
    if (oracleAnswer && oracleAnswer !== earlierAnswer.current && !form.draft) choose("oracle");
  }, [oracleAnswer]);
  useLayoutEffect(() => {
    if (!form.draft && chosen && chosen !== "oracle" && !choices.some(([id]) => id === chosen))
      choose(undefined);
  }, [task]);
  useLayoutEffect(() => recoverQuestion(taskId), []);
  useLayoutEffect(() => moveOrphanedDrafts(task, form.name), [task]);

  return (
    <footer class={isLong(form) ? "footer long" : "footer"}>
      {form.error && (
        <div class="refusal row">
          <ErrorMessage text={form.error} />
          <IconButton icon="close" label={t("Close the Error")} onClick={() => form.setError(undefined)} />
        </div>
      )}
      <fieldset
        class={to === "oracle" ? "composer to-oracle" : "composer"}
        aria-label={t("Composer")}
        onKeyDown={(event) => event.key === "Escape" && !isComposing(event) && cancel()}
      >
        <PromptField
          form={{ ...form, setDraft: type }}
          label={label}
          placeholder={placeholder}
          onEnter={(event) => submit(event.ctrlKey || event.metaKey)}
        />
        <div class="toolbar">
          <Choices label={t("Send to")} choices={choices} chosen={to} choose={address} />
          {to === "task" && task.status === "running" && ready && (
            <IconButton
              icon="zap"
              label={t("Interrupt and Send (Ctrl+Enter)")}
              onClick={() => submit(true)}
            />
          )}
          <AddContext form={form} />
          <IconButton icon="send" label={action} disabled={!ready} onClick={() => submit(false)} />
        </div>
      </fieldset>
      <p class="spoken" aria-live="polite">
        {answer}
      </p>
    </footer>
  );
}

/** Whether the prompt is likely to need more than two lines of the side bar. */
function isLong({ draft, items }: PromptForm): boolean {
  return items.length > 0 || draft.length > 60 || draft.split("\n").length > 2;
}

/** A quick edit changes the workspace, and builds on its current task. */
export function allowsQuickEdit({ status, placement }: StateResult): boolean {
  return status === "done" && placement === "current";
}

function recipients(task: StateResult, question?: Question): [Recipient, string][] {
  const choices: ([Recipient, string] | undefined | false)[] = [
    question && [question.questionId, t("Answer")],
    !task.isFinal && ["task", task.status === "done" ? t("Follow up") : t("Task")],
    allowsQuickEdit(task) && ["quick", t("Quick edit")],
    ["oracle", t("Oracle")],
  ];
  return choices.filter((choice) => !!choice);
}

function composerTexts(task: StateResult, to: Recipient, question?: Question) {
  const texts = (label: string, placeholder: string, action: string) => ({ label, placeholder, action });
  if (to === "oracle")
    return texts(t("Question for the oracle"), t("Ask a question. The task won't see it"), t("Ask"));
  if (to === "quick")
    return texts(t("The quick edit"), t("A small change, with no judge"), t("Start Quick Edit"));
  if (to !== "task") {
    const placeholders: Record<string, string> = {
      permission: t("Deny, and say why"),
      approval: t("Say what to change in the goal"),
    };
    const placeholder = placeholders[question?.kind ?? ""] ?? t("Answer in your own words");
    return texts(t("Answer to the question"), placeholder, t("Send the Answer"));
  }
  const label = t("Message to the task");
  if (isActive(task)) return texts(label, t("Add a message"), t("Send"));
  return task.status === "done"
    ? texts(label, t("Ask for a change"), t("Send and Reopen"))
    : texts(label, t("Say how to continue"), t("Send and Resume"));
}
