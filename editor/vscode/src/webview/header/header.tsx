/** What stays in sight: the task, how it stands, its steps, its plan, its checks, its context and its cost. */

import { isActive, taskStanding } from "../../model/standing";
import type { StateResult } from "../../protocol";
import { send } from "../host";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";
import { Markdown } from "../parts/markdown";
import { Checks } from "./checks";
import { Meters } from "./meters";
import { Milestones } from "./milestones";
import { Steps } from "./steps";

export function Header({ task }: { task: StateResult }) {
  const { icon, label, tone } = taskStanding(task);
  // An approval lists the checks itself, and needs the room.
  const approving = task.questions.some((question) => question.proposal);
  // A long message ends with what to do next. What leads up to that would crowd out the timeline.
  const paragraphs = task.reason === "question" ? [] : (task.message?.trim().split("\n\n") ?? []);
  const details = paragraphs.slice(0, -1).join("\n\n");
  return (
    <header class="header">
      <h1 title={task.title}>{task.title}</h1>
      <div class="row">
        <Icon name={icon} tone={tone} />
        <div class="grow" role="status">
          <Status label={label} message={paragraphs.at(-1)} />
        </div>
        {isActive(task) && (
          <button
            type="button"
            class="secondary small"
            onClick={() => send({ type: "command", name: "stop" })}
          >
            Stop
          </button>
        )}
      </div>
      {details && (
        <Fold summary={<span class="label grow">Details</span>}>
          <Markdown text={details} />
        </Fold>
      )}
      <Steps task={task} />
      {task.milestones.length > 0 && !approving && <Milestones milestones={task.milestones} />}
      {task.checks.length > 0 && !approving && <Checks task={task} />}
      <Meters task={task} />
    </header>
  );
}

function Status({ label, message = "" }: { label: string; message?: string }) {
  // A message that opens with the label goes on from it, so that the word is not read twice.
  const continues = message.startsWith(label);
  return (
    <p class="verbatim">
      <strong>{label}</strong>
      {message && <span class="muted">{continues ? message.slice(label.length) : `\n${message}`}</span>}
    </p>
  );
}
