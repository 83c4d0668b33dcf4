/** Where the money went: over time, and by role. */

import { t } from "@vscode/l10n";
import { dollars, roleName } from "../../model/wording";
import type { CostResult, StateResult } from "../../protocol";
import { Bar } from "../header/meters";
import { Refusal } from "../parts/field";
import { useReply } from "../reply";
import { Chart } from "./chart";

export function Usage({ task }: { task: StateResult }) {
  const { taskId, seq } = task;
  const chart = useReply("flower/chart", { taskId }, seq);
  const cost = useReply("flower/getCost", { taskId }, seq);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section class="usage stack" aria-label={t("Cost and context")} tabIndex={0}>
      <Refusal text={chart.error ?? cost.error} />
      {chart.result &&
        (chart.result.points.length > 1 ? (
          <Chart data={chart.result} threshold={task.threshold} />
        ) : (
          <p class="muted small">{t("There is too little to chart yet.")}</p>
        ))}
      {cost.result && <ByRole cost={cost.result} />}
    </section>
  );
}

function ByRole({ cost }: { cost: CostResult }) {
  const roles = Object.entries(cost.byRole).toSorted(([, one], [, other]) => other - one);
  if (roles.length === 0) return null;
  return (
    <div class="small">
      <ul class="gauges" aria-label={t("Cost by role")}>
        {roles.map(([role, amount]) => (
          <li key={role} class="meter">
            <span class="clipped">{roleName(role)}</span>
            <Bar share={cost.costUsd ? amount / cost.costUsd : 0} />
            <span class="figure">{dollars(amount)}</span>
          </li>
        ))}
      </ul>
      <p class="facts muted">
        <span>{t("{0}% of input from the cache", Math.round(100 * cost.cacheShare))}</span>
        {cost.oracleCostUsd > 0 && <span>{t("Oracle {0}, counted apart", dollars(cost.oracleCostUsd))}</span>}
      </p>
    </div>
  );
}
