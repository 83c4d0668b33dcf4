/** Times that move: how long something has lasted, and how long a wait has to go. */

import { t } from "@vscode/l10n";
import { useEffect, useState } from "preact/hooks";
import { countdown, duration } from "../../model/wording";

/** Draws the component again every `period` milliseconds, and changes with each. */
export function useNow(period: number): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), period);
    return () => clearInterval(timer);
  }, [period]);
  return now;
}

export function timeOfDay(time: string | number): string {
  const date = new Date(time);
  const day =
    date.toDateString() === new Date().toDateString() ? {} : ({ month: "short", day: "numeric" } as const);
  return date.toLocaleString(document.documentElement.lang, { ...day, hour: "numeric", minute: "2-digit" });
}

export function Elapsed({ since, over }: { since: string; over?: boolean }) {
  useNow(1000);
  const elapsed = Date.now() - Date.parse(since);
  const ago = elapsed < 60_000 ? t("just now") : t("{0} ago", duration(elapsed));
  return (
    <time class="muted small figure" dateTime={since} title={t("Since {0}", timeOfDay(since))}>
      {over ? ago : duration(elapsed)}
    </time>
  );
}

export function Countdown({ until }: { until: string }) {
  useNow(1000);
  const left = Date.parse(until) - Date.now();
  return (
    <span role="timer" class="figure">
      {left > 0 ? t("Trying again in {0}", countdown(left)) : t("Trying again")}
    </span>
  );
}
