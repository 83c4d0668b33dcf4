/** Renders the cards at the end of the timeline: why the service fails, and how the task ended. */

import { t } from "@vscode/l10n";
import { duration, files } from "../model/format";
import { checksPassed, staleMessage, taskBadge } from "../model/status";
import type { ServiceFault, StateResult } from "../protocol";
import { allowsQuickEdit, compose } from "./composer";
import { Button, CheckId, ErrorMessage, Fold, Icon, useNow } from "./controls";
import { run, send, useReply } from "./host";
import { useForm } from "./state";
import { InlineText, Markdown } from "./text";

export function Outage({ task, fault }: { task: StateResult; fault: ServiceFault }) {
  const { icon, label, tone } = taskBadge(task);
  useNow(1000);
  return (
    <section class={`card ending stack tight ${tone}`} aria-label={t("The model’s service")}>
      <div class="row banner">
        <Icon name={icon} />
        <strong class="grow">{label}</strong>
        <span class="muted small figure">{t("for {0}", duration(Date.now() - Date.parse(fault.since)))}</span>
      </div>
      <Cause fault={fault} />
      <div class="actions apart small">
        <span class="muted">{t("The task continues when the service answers.")}</span>
        <Button look="link" label={t("Set Up")} onClick={() => run("setUp")} />
      </div>
    </section>
  );
}

function Cause({ fault: { text, address } }: { fault: ServiceFault }) {
  return (
    <>
      <p class="verbatim">{text}</p>
      {address && <p class="muted small">{t("Address: {0}", address)}</p>}
    </>
  );
}

/** `version` changes whenever the task's files may have changed. */
export function Ending({ task, version }: { task: StateResult; version: unknown }) {
  const { taskId, fault, reason } = task;
  const { icon, label, tone } = taskBadge(task);
  // A long message ends with what to do next, and the rest is collapsed.
  const paragraphs = (staleMessage(task) ?? messageOf(task))?.trim().split("\n\n") ?? [];
  const details = paragraphs.slice(0, -1).join("\n\n");
  return (
    <section class={`card ending stack ${tone}`} aria-label={t("Outcome")}>
      <div class="row banner">
        <Icon name={icon} />
        <strong class="grow">{label}</strong>
      </div>
      {paragraphs.length > 0 && (
        <p class="verbatim">
          <InlineText text={paragraphs.at(-1) ?? ""} />
        </p>
      )}
      {fault && <Cause fault={fault} />}
      {details && (
        <Fold summary={<span class="grow muted">{t("Details")}</span>}>
          <Markdown text={details} />
        </Fold>
      )}
      {!!task.followUp && task.status !== "done" && (
        <p>{t("This concerns the follow-up. The request before it was done.")}</p>
      )}
      {task.hasNews && <p>{t("Your last message or edit has not been acted on.")}</p>}
      <ByHand task={task} />
      <NextActions task={task} version={version} />
      <div class="actions small">
        {task.status === "done" && !task.isFinal && (
          <Button look="link" label={t("Follow Up")} onClick={() => compose(taskId, "task")} />
        )}
        {allowsQuickEdit(task) && (
          <Button look="link" label={t("Quick Edit")} onClick={() => compose(taskId, "quick")} />
        )}
        {fault && reason !== "auth" && (
          <Button look="link" label={t("Set Up")} onClick={() => run("setUp")} />
        )}
        <Button look="link" label={t("New Task")} onClick={() => run("new", taskId)} />
      </div>
    </section>
  );
}

/** These get their text here, so that it is translated and names no flag or variable of the command line. */
function messageOf(task: StateResult): string | undefined {
  const { reason, verdict, checks } = task;
  if ((reason === "achieved" || reason === "accepted") && verdict)
    return t("{0} of {1} checks passed in round {2}", checksPassed(task), checks.length, verdict.round);
  if (reason === "unjudged" && task.workflow !== "quick")
    return t("The task had no goal, so it was not judged.");
  if (reason === "auth")
    return t("The service refused the credential. Enter another in Set Up, then resume.");
  return reason === "user" ? t("You stopped it.") : task.message;
}

export function NextActions({
  task,
  version,
  inReport,
}: {
  task: StateResult;
  version: unknown;
  inReport?: boolean;
}) {
  const { taskId, copy, committed, reason } = task;
  const waits = task.status === "queued";
  const resumes = !waits && (task.status !== "done" || task.hasNews);
  const resuming = useForm(`${taskId}/resume`);
  const changes = useReply("flower/changes", { taskId }, `${version} ${task.verdict?.stale} ${copy}`);
  const count = changes.result?.files.length;
  // If the changes cannot be counted, the buttons stay, and their commands report why.
  const changed = count !== 0 && changes.done !== undefined;
  const command = (name: Parameters<typeof run>[0], label: string) => ({
    label,
    onClick: () => run(name, taskId),
  });
  const actions = [
    reason === "auth" && command("setUp", t("Set Up")),
    waits && reason !== "blocked" && command("runQueue", t("Run the Queue")),
    resumes && {
      label: reason === "rounds" ? t("Resume with More Rounds") : t("Resume"),
      disabled: resuming.busy,
      onClick: () => resuming.submit(() => send({ type: "resume", taskId })),
    },
    changed && !!committed && command("openPullRequest", t("Open Pull Request")),
    changed && command("reviewChanges", t("Review Changes")),
    !inReport && command("showReport", t("Show Report")),
    changed && !!copy && !task.branch && command("applyCopy", t("Apply")),
    changed && !committed && command("commitTask", t("Commit")),
    changed && command("undo", t("Undo")),
  ].filter((action) => action !== false && action !== undefined);
  return (
    <>
      {!inReport && (
        <p class="facts muted small" title={changes.error}>
          <span>
            {count === 0 && t("No file is changed")}
            {!!count && (copy ? t("{0} changed in a copy", files(count)) : t("{0} changed", files(count)))}
          </span>
          {committed && <span>{t("committed on {0}", committed)}</span>}
        </p>
      )}
      <div class="actions fill">
        {actions.map((action, index) => (
          <Button key={action.label} look={index === 0 ? "primary" : "secondary"} {...action} />
        ))}
      </div>
      <ErrorMessage text={resuming.error} />
    </>
  );
}

function ByHand({ task }: { task: StateResult }) {
  const checks = task.checks.filter(({ id }) => task.byHand.includes(id));
  if (checks.length === 0) return null;
  return (
    <section aria-label={t("To check by hand")}>
      <h2 class="label">{t("To check by hand")}</h2>
      {checks.map((check) => (
        <div key={check.id} class="row">
          <Icon name="eye" tone="attention" />
          <div>
            <p>
              <CheckId id={check.id} />
              <InlineText text={check.text} />
            </p>
            {check.unverifiable && <p class="muted small">{check.unverifiable}</p>}
          </div>
        </div>
      ))}
    </section>
  );
}
