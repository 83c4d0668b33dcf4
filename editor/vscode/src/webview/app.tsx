/** Chooses what the panel shows: a task, an invitation to start one, or why it can show neither. */

import { t } from "@vscode/l10n";
import { useEffect } from "preact/hooks";
import { isActive } from "../model/standing";
import type { View } from "../model/view";
import type { StateResult } from "../protocol";
import { AwayBanner, useAbsence } from "./away";
import { Composer } from "./foot/composer";
import { Ending } from "./foot/ending";
import { Header } from "./header/header";
import { Icon } from "./parts/icon";
import { Problem } from "./problem";
import { Progress } from "./timeline/progress";
import { Welcome } from "./welcome";

export function App({ view, present }: { view: View; present: boolean }) {
  const { task, problem } = view;
  if (problem) return <Problem message={problem} />;
  if (view.loading) {
    return (
      <p class="page muted" role="status">
        <span class="row">
          <Icon name="loading" /> {t("Connecting…")}
        </span>
      </p>
    );
  }
  return task ? <Task key={task.taskId} task={task} view={view} present={present} /> : <Welcome />;
}

function Task({ task, view, present }: { task: StateResult; view: View; present: boolean }) {
  const [absence, dismiss] = useAbsence(task, present);
  // Effects run after the paint. The benchmark reads this mark.
  useEffect(() => void performance.mark("drawn"), []);
  return (
    <>
      <Header task={task} />
      {absence && (
        <AwayBanner taskId={task.taskId} absence={absence} timeline={view.timeline} dismiss={dismiss} />
      )}
      <Progress task={task} view={view} seenUpTo={absence?.from.seq} />
      <footer class="foot">
        {!isActive(task) && <Ending task={task} version={view.timeline.items.at(-1)?.key} />}
        <Composer task={task} />
      </footer>
    </>
  );
}
