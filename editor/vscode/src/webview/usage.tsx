/** Renders a task's cost and context: the meters in the header, the chart, and the cost by role. */

import { t } from "@vscode/l10n";
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type Plot, plot } from "../model/chart";
import { dollars, duration, roleName, spent, tokens } from "../model/format";
import { verdictBadge } from "../model/status";
import type { ChartResult, CostResult, StateResult, Verdict } from "../protocol";
import { ErrorMessage, Icon, timeOfDay } from "./controls";
import { useReply } from "./host";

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

interface MeterProps {
  name: string;
  value: string;
  limit?: string;
  share?: number;
  urgent?: boolean;
  tooltip?: string;
}

function Meter({ name, value, limit, share, urgent, tooltip }: MeterProps) {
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

function Bar({ share, urgent }: { share: number; urgent?: boolean }) {
  return (
    <span class={urgent ? "bar urgent" : "bar"}>
      <span style={{ width: `${100 * Math.min(1, share)}%` }} />
    </span>
  );
}

export function Usage({ task }: { task: StateResult }) {
  const { taskId, seq } = task;
  const chart = useReply("flower/chart", { taskId }, seq);
  const cost = useReply("flower/getCost", { taskId }, seq);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section class="usage stack" aria-label={t("Cost and context")} tabIndex={0}>
      <ErrorMessage text={chart.error ?? cost.error} />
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
        {cost.oracleCostUsd > 0 && (
          <span>{t("Oracle {0}, counted separately", dollars(cost.oracleCostUsd))}</span>
        )}
      </p>
    </div>
  );
}

type Point = Plot["points"][number];

function Chart({ data, threshold }: { data: ChartResult; threshold?: number }) {
  const { points, marks, thresholdY, start, end } = useMemo(() => plot(data, threshold), [data, threshold]);
  const [pointed, point] = useState<Point>();
  const verdicts = marks.filter(({ kind }) => kind === "verdict");
  const handoffs = marks.filter(({ kind }) => kind === "handoff");
  const costs = `M${points.map(({ x, costY }) => `${x} ${costY}`).join("L")}H100`;
  const peak = Math.max(...points.map(({ context }) => context));
  const total = points.at(-1)?.costUsd ?? 0;

  function follow(event: PointerEvent & { currentTarget: Element }): void {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    const distance = ({ x }: Point) => Math.abs(x - (100 * (event.clientX - left)) / width);
    point(points.reduce((best, each) => (distance(each) < distance(best) ? each : best)));
  }

  return (
    <div
      class="chart small"
      role="img"
      aria-label={t(
        "{0} over {1}, with a context of up to {2} tokens. Verdicts: {3}. Handoffs: {4}.",
        dollars(total),
        duration(end - start),
        tokens(peak),
        verdicts.length,
        handoffs.length,
      )}
      onPointerMove={follow}
      onPointerLeave={() => point(undefined)}
    >
      <p class="line muted">
        <span class="grow">{t("Cost and verdicts")}</span>
        <span class="figure">{dollars(pointed?.costUsd ?? total)}</span>
      </p>
      <Lane cursor={pointed?.x} paths={{ area: `${costs}V100H0Z`, curve: costs }}>
        {verdicts.map(({ seq, x, costY, label: state }) => {
          const { icon, tone, label } = verdictBadge(state as Verdict["state"]);
          return <Mark key={seq} x={x} y={costY} icon={<Icon name={icon} tone={tone} label={label} />} />;
        })}
      </Lane>
      <p class="line muted">
        <span class="grow">{t("Context and handoffs")}</span>
        <span class="figure">
          {pointed ? `${roleName(pointed.role)} ${tokens(pointed.context)}` : t("up to {0}", tokens(peak))}
        </span>
      </p>
      <Lane
        cursor={pointed?.x}
        paths={{
          // The points come from different sessions, so a line through their contexts would be meaningless.
          stems: points.map(({ x, contextY }) => `M${x} 100V${contextY}`).join(""),
          threshold: thresholdY === undefined ? "" : `M0 ${thresholdY}H100`,
        }}
      >
        {handoffs.map(({ seq, x, label }) => (
          <Mark
            key={seq}
            x={x}
            y={thresholdY ?? 0}
            icon={<span class="diamond" title={t("{0} handed off", roleName(label))} />}
          />
        ))}
      </Lane>
      <p class="line muted figure">
        <span class="grow">{timeOfDay(pointed?.at ?? start)}</span>
        <span>{duration((pointed ? Date.parse(pointed.at) : end) - start)}</span>
      </p>
    </div>
  );
}

interface LaneProps {
  /** SVG path data, keyed by CSS class. */
  paths: Record<string, string>;
  cursor?: number;
  children: ComponentChildren;
}

function Lane({ paths, cursor, children }: LaneProps) {
  return (
    <div class="lane">
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
        {Object.entries(paths).map(([name, path]) => (
          <path key={name} class={name} d={path} />
        ))}
        {cursor !== undefined && <path class="cursor" d={`M${cursor} 0V100`} />}
      </svg>
      {children}
    </div>
  );
}

function Mark({ x, y, icon }: { x: number; y: number; icon: ComponentChildren }) {
  return (
    <span class="mark" style={{ left: `${x}%`, top: `${y}%` }}>
      {icon}
    </span>
  );
}
