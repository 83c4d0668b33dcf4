/** Renders the fixed header: the task's title, status, steps, plan and checks. */

import { t } from "@vscode/l10n";
import { useState } from "preact/hooks";
import { stepName } from "../model/format";
import { questionTexts } from "../model/questions";
import { activityText, checkBadge, checksPassed, isActive, taskBadge } from "../model/status";
import type { Milestone, StateResult } from "../protocol";
import { Button, Countdown, Elapsed, Fold, Icon } from "./controls";
import { run, send } from "./host";
import { InlineText, Markdown } from "./text";
import { scrollTimeline } from "./timeline/scroller";
import { Meters, Usage } from "./usage";

export function Header({ task }: { task: StateResult }) {
  const [charted, setCharted] = useState(false);
  // An approval lists the checks itself, and needs the space.
  const approving = task.questions.some((question) => question.proposal);
  return (
    <header class={charted ? "header charted" : "header"}>
      <Placement task={task} />
      <h1 title={task.title}>{task.title}</h1>
      <Status task={task} />
      <Steps task={task} />
      <div class="lists">
        {task.milestones.length > 0 && !approving && <Milestones milestones={task.milestones} />}
        {task.checks.length > 0 && !approving && (
          <Checks task={task} open={!charted && task.questions.length === 0} />
        )}
      </div>
      <Meters task={task} expanded={charted} toggle={() => setCharted(!charted)} />
      {charted && <Usage task={task} />}
    </header>
  );
}

/** Says that the task works in a copy, or is not the folder's current one. */
function Placement({ task: { placement, copy } }: { task: StateResult }) {
  if (placement === "current") return null;
  const labels = { copy: t("In a copy"), beside: t("Beside the current task"), archived: t("Archived") };
  return (
    <p class="line small aside">
      <span class="grow muted">{labels[copy ? "copy" : placement]}</span>
      {placement !== "copy" && (
        <Button look="link" label={t("Back")} onClick={() => send({ type: "showCurrent" })} />
      )}
    </p>
  );
}

function Status({ task }: { task: StateResult }) {
  const active = isActive(task);
  // One worker can wait for a permission while another keeps working.
  const asks = active && task.questions.length > 0;
  const { icon, label, tone } = taskBadge(asks ? { status: "waiting", reason: "question" } : task);
  // A long message ends with what to do next. The rest is collapsed, to leave space for the timeline.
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
        {active ? <CurrentActivity task={task} /> : <p class="verbatim">{paragraphs.at(-1)}</p>}
        {details && (
          <Fold summary={<span class="grow muted">{t("Details")}</span>}>
            <Markdown text={details} />
          </Fold>
        )}
      </div>
    </div>
  );
}

/** The common outcomes get their text here, so that it is translated and does not repeat the label. */
function messageOf(task: StateResult): string | undefined {
  const { reason, verdict, checks } = task;
  if (reason === "achieved" && verdict)
    return t("{0} of {1} checks passed in round {2}", checksPassed(task), checks.length, verdict.round);
  if (reason === "accepted") return t("Not achieved: you need to verify some checks by hand.");
  if (reason === "unjudged") return t("The task had no goal, so it was not judged.");
  return reason === "user" ? t("You stopped it.") : task.message;
}

function CurrentActivity({ task }: { task: StateResult }) {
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
        <button type="button" class="grow clipped" onClick={() => scrollTimeline("latest")}>
          {questionTexts(question).title}
        </button>
      ) : (
        <span class="grow clipped">{activityText(task.activity)}</span>
      )}
      <Elapsed since={task.activity?.since ?? task.since} />
    </p>
  );
}

/** The steps of the default workflow that come before the work. */
const PREPARATION = ["clarify", "goal"];

function Steps({ task }: { task: StateResult }) {
  const { step, workflow, round } = task;
  if (!step) return null;
  const earlier = workflow === "default" ? PREPARATION : [];
  const steps = [
    ...earlier.map((each) => stepName(workflow, { step: each, round })),
    stepName(workflow, earlier.includes(step) ? { round, isWork: true } : task),
  ];
  const current = earlier.includes(step) ? earlier.indexOf(step) : earlier.length;
  const reached = task.status === "done" ? steps.length : current;
  return (
    <ol class="steps small" aria-label={t("Steps")}>
      {steps.map((name, index) => (
        <li
          key={name}
          class={index < reached ? "passed" : undefined}
          aria-current={index === reached ? "step" : undefined}
        >
          {name}
        </li>
      ))}
    </ol>
  );
}

/** Renders the plan. It starts collapsed to the next milestone, because a long plan would fill the header. */
function Milestones({ milestones }: { milestones: readonly Milestone[] }) {
  const next = milestones.find(({ done }) => !done);
  const summary = (
    <>
      <span class="label">{t("Plan")}</span>
      <span class="grow clipped" title={next?.text}>
        <InlineText text={next?.text ?? ""} />
      </span>
      <span class="muted small figure">
        {t("{0} of {1} done", milestones.filter(({ done }) => done).length, milestones.length)}
      </span>
    </>
  );
  return (
    <Fold summary={summary}>
      <ol aria-label={t("Milestones")}>
        {milestones.map(({ text, done }) => (
          <li key={text} class="row">
            {done ? (
              <Icon name="check" tone="good" label={t("Done")} />
            ) : (
              <Icon name="circle-large" tone="quiet" label={t("To do")} />
            )}
            <span class="grow">
              <InlineText text={text} />
            </span>
          </li>
        ))}
      </ol>
    </Fold>
  );
}

/** A longer list starts collapsed, with one icon for each check. */
const FEW = 5;

function Checks({ task, open }: { task: StateResult; open: boolean }) {
  const { checks, verdict } = task;
  const tally = verdict ? t("{0} of {1} passed", checksPassed(task), checks.length) : t("not judged yet");
  const summary = (
    <>
      <span class="label">{t("Checks")}</span>
      <span class="pips grow" aria-hidden="true">
        {checks.map((check) => {
          const { icon, tone } = checkBadge(task, check);
          return <Icon key={check.id} name={icon} tone={tone} />;
        })}
      </span>
      <span class="muted small figure">{verdict?.stale ? t("{0}, changed since", tally) : tally}</span>
    </>
  );
  return (
    <Fold summary={summary} open={open && checks.length <= FEW}>
      <ul aria-label={t("Checks")}>
        {checks.map((check) => {
          const { icon, label, tone } = checkBadge(task, check);
          return (
            <li key={check.id}>
              <button
                type="button"
                class="row summary"
                title={check.text}
                onClick={() => send({ type: "open", path: task.paths.goal, line: check.line })}
              >
                <Icon name={icon} tone={tone} label={label} />
                <span class="grow clipped">
                  <InlineText text={check.text} />
                </span>
              </button>
            </li>
          );
        })}
      </ul>
    </Fold>
  );
}
