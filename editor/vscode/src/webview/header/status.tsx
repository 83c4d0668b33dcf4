/** Whether the task is done, what it is doing or waiting for, and since when. */

import { t } from "@vscode/l10n";
import { wordingOf } from "../../model/choices";
import { activityText, checksPassed, isActive, taskStanding } from "../../model/standing";
import type { StateResult } from "../../protocol";
import { run } from "../host";
import { Button } from "../parts/buttons";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";
import { Markdown } from "../parts/markdown";
import { Countdown, Elapsed } from "../parts/time";
import { steer } from "../timeline/scroller";

export function Status({ task }: { task: StateResult }) {
  const active = isActive(task);
  // One worker can wait for a permission while another works on.
  const asks = active && task.questions.length > 0;
  const { icon, label, tone } = taskStanding(asks ? { status: "waiting", reason: "question" } : task);
  // A long message ends with what to do next. What leads up to that would crowd out the timeline.
  const paragraphs = active ? [] : (messageOf(task)?.trim().split("\n\n") ?? []);
  const details = paragraphs.slice(0, -1).join("\n\n");
  return (
    <div class={`status ${tone}`}>
      <div class="row">
        <Icon name={icon} />
        <strong class="grow" role="status">
          {label}
        </strong>
        {active ? (
          <Button small label={t("Stop")} onClick={() => run("stop", task.taskId)} />
        ) : (
          <Elapsed since={task.since} over />
        )}
      </div>
      <div class="indented why small">
        {active ? <Occupation task={task} /> : <p class="verbatim">{paragraphs.at(-1)}</p>}
        {details && (
          <Fold summary={<span class="grow muted">{t("Details")}</span>}>
            <Markdown text={details} />
          </Fold>
        )}
      </div>
    </div>
  );
}

/** The common endings are worded here, so that they are translated and do not repeat the label. */
function messageOf(task: StateResult): string | undefined {
  const { reason, verdict, checks } = task;
  if (reason === "achieved" && verdict)
    return t("{0} of {1} checks passed in round {2}", checksPassed(task), checks.length, verdict.round);
  if (reason === "accepted") return t("Not achieved: some checks are left to you.");
  if (reason === "unjudged") return t("It had no goal to be judged by.");
  return reason === "user" ? t("You stopped it.") : task.message;
}

function Occupation({ task }: { task: StateResult }) {
  const [question] = task.questions;
  if (task.status === "waiting" && !question) {
    return (
      <>
        <p class="line">
          <span class="grow">{task.retryAt && <Countdown until={task.retryAt} />}</span>
          <Elapsed since={task.since} />
        </p>
        <p class="muted clipped" title={task.message}>
          {task.message}
        </p>
      </>
    );
  }
  return (
    <p class="line">
      {question ? (
        <button type="button" class="grow clipped" onClick={() => steer("latest")}>
          {wordingOf(question).title}
        </button>
      ) : (
        <span class="grow clipped">{activityText(task.activity)}</span>
      )}
      <Elapsed since={task.activity?.since ?? task.since} />
    </p>
  );
}
