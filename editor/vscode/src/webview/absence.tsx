/** Detects that the user has come back, and shows the "While you were away" banner. */

import { t } from "@vscode/l10n";
import { useEffect, useRef, useState } from "preact/hooks";
import { digest, missedSomething, type Seen } from "../model/absence";
import { duration } from "../model/format";
import type { Timeline } from "../model/timeline";
import type { StateResult } from "../protocol";
import { IconButton, useNow } from "./controls";
import { useReply } from "./host";
import { persistent } from "./state";
import { scrollTimeline } from "./timeline/scroller";

const LOOK_MS = 20_000;

interface Absence {
  from: Seen;
  to: Seen;
}

/**
 * Records periodically that the user is present, so a sleeping machine or a closed window counts as an
 * absence.
 */
export function useAbsence(task: StateResult, present: boolean): [Absence | undefined, () => void] {
  const [absence, setAbsence] = useState<Absence>();
  const name = `${task.taskId}/seen`;
  const tick = useNow(LOOK_MS);
  const wasPresent = useRef(false);
  useEffect(() => {
    const leaves = wasPresent.current && !present;
    wasPresent.current = present;
    if (!present && !leaves) return;
    const from = persistent.get<Seen>(name);
    const to = { time: Date.now(), seq: task.seq, costUsd: task.costUsd };
    if (from && missedSomething(from, task, to.time)) setAbsence({ from, to });
    persistent.set(name, to);
  }, [present, task.seq, tick]);
  return [absence, () => setAbsence(undefined)];
}

interface AwayBannerProps {
  taskId: string;
  absence: Absence;
  timeline: Timeline;
  dismiss(): void;
}

export function AwayBanner({ taskId, absence: { from, to }, timeline, dismiss }: AwayBannerProps) {
  const chart = useReply("flower/chart", { taskId }, to.seq);
  const facts = digest(from, to, timeline, chart.result?.marks ?? []);
  if (chart.done === undefined || facts.length === 0) return null;
  return (
    <section class="away row" aria-label={t("While you were away")}>
      <button
        type="button"
        class="grow"
        title={t("Read from where you left off")}
        onClick={() => scrollTimeline("unseen")}
      >
        <span class="line">
          <strong class="grow">{t("While you were away")}</strong>
          <span class="muted small">{duration(to.time - from.time)}</span>
        </span>
        <span class="facts small">
          {facts.map(({ text, notable }) => (
            <span key={text} class={notable ? "notable" : undefined}>
              {text}
            </span>
          ))}
        </span>
      </button>
      <IconButton icon="close" label={t("Dismiss")} onClick={dismiss} />
    </section>
  );
}
