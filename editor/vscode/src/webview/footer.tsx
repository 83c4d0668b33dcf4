/** Renders the fixed footer: the composer, and the next actions for a task that is not active. */

import { t } from "@vscode/l10n";
import { useLayoutEffect } from "preact/hooks";
import { files } from "../model/format";
import { isActive } from "../model/status";
import type { StateResult } from "../protocol";
import { Button, ErrorMessage, Field, FileLink, Icon, IconButton, isComposing } from "./controls";
import { request, run, send, useReply } from "./host";
import {
  askOracle,
  composerDraft,
  isForTheOracle,
  recoverQuestion,
  useLastAnswer,
  useOracleRequest,
  withoutOraclePrefix,
} from "./oracle";
import { moveOrphanedDrafts, persistent, useForm, useValue } from "./state";
import { InlineText } from "./text";
import { scrollTimeline } from "./timeline/scroller";

type Recipient = "task" | "oracle";

/** The input for both messages to the task and questions to the oracle. It shows which one it will send. */
export function Composer({ task }: { task: StateResult }) {
  const { taskId } = task;
  const name = composerDraft(taskId);
  const form = useForm(name);
  const [chosen = "task", choose] = useValue<Recipient>(persistent, `${taskId}/addressee`);
  const to = isForTheOracle(form.draft) ? "oracle" : chosen;
  const oracleRequest = useOracleRequest(taskId);
  const answer = useLastAnswer(taskId);
  const ready =
    withoutOraclePrefix(form.draft).trim() !== "" && !form.busy && !(to === "oracle" && oracleRequest);
  const { placeholder, action } = composerTexts(task, to);

  function address(recipient: Recipient): void {
    choose(recipient);
    if (recipient === "task") form.setDraft(withoutOraclePrefix(form.draft));
  }

  async function submit(interrupt: boolean): Promise<void> {
    if (!ready) return;
    if (to === "oracle") return askOracle(task, form);
    const text = form.draft;
    const deliver = () =>
      isActive(task)
        ? request("flower/send", { taskId, text, interrupt })
        : send({ type: "resume", taskId, message: text });
    if (await form.submit(deliver)) scrollTimeline("latest");
  }

  useLayoutEffect(() => recoverQuestion(taskId), []);
  useLayoutEffect(() => moveOrphanedDrafts(task, name), [task]);

  return (
    <>
      <ErrorMessage text={form.error} />
      <fieldset
        class={`composer to-${to}`}
        aria-label={t("Composer")}
        onKeyDown={(event) => event.key === "Escape" && !isComposing(event) && oracleRequest?.cancel()}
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
                  // The arrow keys also fire a click, and must keep the focus in the group.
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

function composerTexts(task: StateResult, to: Recipient): { placeholder: string; action: string } {
  if (to === "oracle") return { placeholder: t("Ask a question. The task won't see it"), action: t("Ask") };
  if (isActive(task)) return { placeholder: t("Add a message"), action: t("Send") };
  return task.status === "done"
    ? { placeholder: t("Ask for a change"), action: t("Send and Reopen") }
    : { placeholder: t("Say how to continue"), action: t("Send and Resume") };
}

/** `version` changes whenever the task's files may have changed. */
export function NextActions({ task, version }: { task: StateResult; version: unknown }) {
  const { taskId, copy } = task;
  const done = task.status === "done";
  const resuming = useForm(`${taskId}/resume`);
  const changes = useReply("flower/changes", { taskId }, `${version} ${task.verdict?.stale} ${copy}`);
  const count = changes.result?.files.length;
  // If the changes cannot be counted, the buttons stay, and their commands report why.
  const changed = count !== 0 && changes.done !== undefined;
  const next = !done ? "resume" : copy && changed ? "apply" : "review";
  return (
    <div class="ending stack">
      <ByHand task={task} />
      <div class="actions apart">
        <span class="grow muted" title={changes.error}>
          {count === 0 && t("No file is changed")}
          {!!count && (copy ? t("{0} changed in a copy", files(count)) : t("{0} changed", files(count)))}
        </span>
        {done && task.reason !== "unjudged" && <FileLink path={task.paths.summary} label={t("Summary")} />}
        <Button look="link" label={t("New Task")} onClick={() => run("new", taskId)} />
      </div>
      <div class="actions fill">
        {!done && (
          <Button
            look="primary"
            label={task.reason === "rounds" ? t("Resume with More Rounds") : t("Resume")}
            disabled={resuming.busy}
            onClick={() => resuming.submit(() => send({ type: "resume", taskId }))}
          />
        )}
        {changed && copy && (
          <Button
            look={next === "apply" ? "primary" : "secondary"}
            label={t("Apply")}
            onClick={() => run("applyCopy", taskId)}
          />
        )}
        {changed && (
          <>
            <Button
              look={next === "review" ? "primary" : "secondary"}
              label={t("Review Changes")}
              onClick={() => run("reviewChanges", taskId)}
            />
            <Button label={t("Undo")} onClick={() => run("undo", taskId)} />
          </>
        )}
      </div>
      <ErrorMessage text={resuming.error} />
    </div>
  );
}

function ByHand({ task }: { task: StateResult }) {
  const checks = task.checks.filter(({ id }) => task.byHand.includes(id));
  if (checks.length === 0) return null;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section class="by-hand" aria-label={t("To check by hand")} tabIndex={0}>
      <h2 class="label">{t("To check by hand")}</h2>
      {checks.map((check) => (
        <div key={check.id} class="row">
          <Icon name="eye" tone="attention" />
          <div>
            <p>
              <InlineText text={check.text} />
            </p>
            {check.unverifiable && <p class="muted small">{check.unverifiable}</p>}
          </div>
        </div>
      ))}
    </section>
  );
}
