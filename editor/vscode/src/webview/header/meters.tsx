/** What a task uses up: money against its budget, and context against the next handoff. It unfolds the chart. */

import { t } from "@vscode/l10n";
import { dollars, spent, tokens } from "../../model/wording";
import type { StateResult } from "../../protocol";
import { Icon } from "../parts/icon";

const NEARLY_SPENT = 0.8;

export function Meters({ task, expanded, toggle }: { task: StateResult; expanded: boolean; toggle(): void }) {
  const { costUsd, budgetUsd, context, threshold, window, windowSource = "" } = task;
  const exact = (count: number) => count.toLocaleString("en-US");
  const used = budgetUsd ? costUsd / budgetUsd : undefined;
  return (
    <button type="button" class="row summary meters" aria-expanded={expanded} onClick={toggle}>
      <span class="gauges grow">
        <Meter
          name={t("Cost")}
          value={spent(task)}
          limit={budgetUsd ? dollars(budgetUsd) : undefined}
          share={used}
          urgent={used !== undefined && used >= NEARLY_SPENT}
          tooltip={task.estimated ? t("Partly an estimate") : undefined}
        />
        {!!threshold && !!window && task.status !== "done" && (
          <Meter
            name={t("Context")}
            value={tokens(context)}
            limit={tokens(threshold)}
            share={context / threshold}
            tooltip={t(
              "Window: {0} tokens ({1})\nA handoff is due at {2}",
              exact(window),
              windowSource,
              exact(threshold),
            )}
          />
        )}
      </span>
      <Icon name={expanded ? "chevron-down" : "graph-line"} tone="quiet" label={t("Chart")} />
    </button>
  );
}

interface Props {
  name: string;
  value: string;
  limit?: string;
  share?: number;
  urgent?: boolean;
  tooltip?: string;
}

function Meter({ name, value, limit, share, urgent, tooltip }: Props) {
  return (
    <span class="meter" title={tooltip}>
      <span class="label">{name}</span>
      {share !== undefined && <Bar share={share} urgent={urgent} />}
      <span class="figure">
        <strong>{value}</strong>
        {limit && <span class="muted small"> {t("of {0}", limit)}</span>}
      </span>
    </span>
  );
}

export function Bar({ share, urgent }: { share: number; urgent?: boolean }) {
  return (
    <span class={urgent ? "bar urgent" : "bar"}>
      <span style={{ width: `${100 * Math.min(1, share)}%` }} />
    </span>
  );
}
