/** The coordinator's plan. Folded, it names the milestone at hand, since a long plan would fill the head. */

import { t } from "@vscode/l10n";
import type { Milestone } from "../../protocol";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";
import { Phrase } from "../parts/phrase";

export function Milestones({ milestones }: { milestones: readonly Milestone[] }) {
  const next = milestones.find(({ done }) => !done);
  const summary = (
    <>
      <span class="label">{t("Plan")}</span>
      <span class="grow clipped" title={next?.text}>
        <Phrase text={next?.text ?? ""} />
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
              <Phrase text={text} />
            </span>
          </li>
        ))}
      </ol>
    </Fold>
  );
}
