/** The foot of a task that is at rest: what is left to check by hand, its summary, and the ways on. */

import type { StateResult } from "../protocol";
import { send } from "./host";
import { FileLink } from "./parts/file-link";
import { Icon } from "./parts/icon";

export function Ending({ task }: { task: StateResult }) {
  const done = task.status === "done";
  const byHand = task.checks.filter(({ id }) => task.byHand.includes(id));
  const resume = task.reason === "rounds" ? "Resume with More Rounds" : "Resume";
  return (
    <footer class="ending">
      {byHand.length > 0 && (
        <section class="stack" aria-label="To check by hand">
          <h2 class="label">To check by hand</h2>
          {byHand.map((check) => (
            <div key={check.id} class="row">
              <Icon name="eye" tone="attention" />
              <div>
                <p>{check.text}</p>
                {check.unverifiable && <p class="muted">{check.unverifiable}</p>}
              </div>
            </div>
          ))}
        </section>
      )}
      {done && task.reason !== "unjudged" && (
        <div class="row">
          <Icon name="book" tone="quiet" />
          <FileLink path={task.paths.summary} label="Open the Summary" />
        </div>
      )}
      <div class="actions fill">
        <button
          type="button"
          class={done ? "secondary" : "primary"}
          onClick={() => send({ type: "command", name: "resume" })}
        >
          {done ? "Follow Up" : resume}
        </button>
        <button type="button" class="secondary" onClick={() => send({ type: "command", name: "new" })}>
          New Task
        </button>
      </div>
    </footer>
  );
}
