/** The one box for words to the task and questions to the oracle. It shows which of the two it will send. */

import { t } from "@vscode/l10n";
import { useLayoutEffect } from "preact/hooks";
import { isActive } from "../../model/standing";
import type { StateResult } from "../../protocol";
import { useForm } from "../form";
import { request, send } from "../host";
import { kept, useValue } from "../memory";
import { Button, IconButton } from "../parts/buttons";
import { Field, Refusal } from "../parts/field";
import { isComposing } from "../parts/keys";
import { rescueDrafts } from "../questions/drafts";
import { steer } from "../timeline/scroller";
import {
  composerDraft,
  consult,
  isForTheOracle,
  recoverQuestion,
  useConsultation,
  useLastAnswer,
  withoutMark,
} from "./oracle";

type Addressee = "task" | "oracle";

export function Composer({ task }: { task: StateResult }) {
  const { taskId } = task;
  const name = composerDraft(taskId);
  const form = useForm(name);
  const [chosen = "task", choose] = useValue<Addressee>(kept, `${taskId}/addressee`);
  const to = isForTheOracle(form.draft) ? "oracle" : chosen;
  const consultation = useConsultation(taskId);
  const answer = useLastAnswer(taskId);
  const ready = withoutMark(form.draft).trim() !== "" && !form.busy && !(to === "oracle" && consultation);
  const { placeholder, action } = wording(task, to);

  function address(addressee: Addressee): void {
    choose(addressee);
    if (addressee === "task") form.setDraft(withoutMark(form.draft));
  }

  async function submit(interrupt: boolean): Promise<void> {
    if (!ready) return;
    if (to === "oracle") return consult(task, form);
    const text = form.draft;
    const deliver = () =>
      isActive(task)
        ? request("flower/send", { taskId, text, interrupt })
        : send({ type: "resume", taskId, message: text });
    if (await form.submit(deliver)) steer("latest");
  }

  useLayoutEffect(() => recoverQuestion(taskId), []);
  useLayoutEffect(() => rescueDrafts(task, name), [task]);

  return (
    <>
      <Refusal text={form.error} />
      <fieldset
        class={`composer to-${to}`}
        aria-label={t("Composer")}
        onKeyDown={(event) => event.key === "Escape" && !isComposing(event) && consultation?.cancel()}
      >
        <Field
          form={form}
          label={to === "oracle" ? t("Question for the oracle") : t("Message to the task")}
          placeholder={placeholder}
          onEnter={(event) => submit(event.ctrlKey || event.metaKey)}
        />
        <div class="toolbar">
          <div class="addressees grow" role="radiogroup" aria-label={t("Send to")}>
            {(["task", "oracle"] as const).map((each) => (
              <label key={each} class="small">
                <input
                  type="radio"
                  class="spoken"
                  name="addressee"
                  checked={to === each}
                  onChange={() => address(each)}
                  // The arrow keys click too, and must keep the focus in the group.
                  onClick={({ detail, currentTarget }) =>
                    detail && currentTarget.closest("fieldset")?.querySelector("textarea")?.focus()
                  }
                />
                {each === "task" ? t("Task") : t("Oracle")}
              </label>
            ))}
          </div>
          {to === "task" && task.status === "running" && ready && (
            <IconButton
              icon="zap"
              label={t("Interrupt and Send (Ctrl+Enter)")}
              onClick={() => submit(true)}
            />
          )}
          <Button
            look={ready ? "primary" : "secondary"}
            small
            label={action}
            disabled={!ready}
            onClick={() => submit(false)}
          />
        </div>
      </fieldset>
      <p class="spoken" aria-live="polite">
        {answer}
      </p>
    </>
  );
}

function wording(task: StateResult, to: Addressee): { placeholder: string; action: string } {
  if (to === "oracle") return { placeholder: t("Ask aside. The task won't know"), action: t("Ask") };
  if (isActive(task)) return { placeholder: t("Add a message"), action: t("Send") };
  return task.status === "done"
    ? { placeholder: t("Ask for a change"), action: t("Send and Reopen") }
    : { placeholder: t("Say how to go on"), action: t("Send and Resume") };
}
