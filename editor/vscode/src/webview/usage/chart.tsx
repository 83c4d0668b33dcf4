/** Cost and context over one axis of time: verdicts sit on the cost, handoffs over the context. */

import { t } from "@vscode/l10n";
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type Plot, plot } from "../../model/plot";
import { rulingStanding } from "../../model/standing";
import { dollars, duration, roleName, tokens } from "../../model/wording";
import type { ChartResult, Verdict } from "../../protocol";
import { Icon } from "../parts/icon";
import { timeOfDay } from "../parts/time";

type Point = Plot["points"][number];

export function Chart({ data, threshold }: { data: ChartResult; threshold?: number }) {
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
          const { icon, tone, label } = rulingStanding(state as Verdict["state"]);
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
          // The sessions take turns, so a line through their contexts would mean nothing.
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
  /** By class. */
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
