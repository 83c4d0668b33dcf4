/** The goal's checks with their states; each opens its line of goal.md. */

import { t } from "@vscode/l10n";
import { checkStanding, checksPassed } from "../../model/standing";
import type { StateResult } from "../../protocol";
import { send } from "../host";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";
import { Phrase } from "../parts/phrase";

/** A longer list starts folded to one mark for each check. */
const FEW = 5;

export function Checks({ task, open }: { task: StateResult; open: boolean }) {
  const { checks, verdict } = task;
  const tally = verdict ? t("{0} of {1} passed", checksPassed(task), checks.length) : t("not judged yet");
  const summary = (
    <>
      <span class="label">{t("Checks")}</span>
      <span class="pips grow" aria-hidden="true">
        {checks.map((check) => {
          const { icon, tone } = checkStanding(task, check);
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
