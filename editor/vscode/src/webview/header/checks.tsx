/** The goal's checks with their states; each opens its line of goal.md. */

import { checkStanding, checksPassed } from "../../model/standing";
import type { StateResult } from "../../protocol";
import { send } from "../host";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";
import { Phrase } from "../parts/phrase";

export function Checks({ task }: { task: StateResult }) {
  const tally = task.verdict ? `${checksPassed(task)} of ${task.checks.length} passed` : "not judged yet";
  const summary = (
    <>
      <span class="label grow">Checks</span>
      <span class="muted">
        {tally}
        {task.verdict?.stale && ", changed since"}
      </span>
    </>
  );
  return (
    <Fold summary={summary} open>
      <ul class="checks" aria-label="Checks">
        {task.checks.map((check) => {
          const { icon, label, tone } = checkStanding(task, check);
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
                  <Phrase text={check.text} />
                </span>
              </button>
            </li>
          );
        })}
      </ul>
    </Fold>
  );
}
