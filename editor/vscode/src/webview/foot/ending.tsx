/** What a task at rest leaves: the checks to make by hand, its changes, and the ways on. */

import { t } from "@vscode/l10n";
import { files } from "../../model/wording";
import type { StateResult } from "../../protocol";
import { useForm } from "../form";
import { run, send } from "../host";
import { Button } from "../parts/buttons";
import { Refusal } from "../parts/field";
import { FileLink } from "../parts/file-link";
import { Icon } from "../parts/icon";
import { Phrase } from "../parts/phrase";
import { useReply } from "../reply";

/** `version` changes when the task's files may have. */
export function Ending({ task, version }: { task: StateResult; version: unknown }) {
  const { taskId, copy } = task;
  const done = task.status === "done";
  const resuming = useForm(`${taskId}/resume`);
  const changes = useReply("flower/changes", { taskId }, `${version} ${task.verdict?.stale} ${copy}`);
  const count = changes.result?.files.length;
  // Where the changes cannot be counted, the commands say why.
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
      <Refusal text={resuming.error} />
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
              <Phrase text={check.text} />
            </p>
            {check.unverifiable && <p class="muted small">{check.unverifiable}</p>}
          </div>
        </div>
      ))}
    </section>
  );
}
