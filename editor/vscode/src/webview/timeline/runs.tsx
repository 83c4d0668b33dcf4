/** One pass over the checks' commands, which unfolds to their output. */

import { t } from "@vscode/l10n";
import type { Runs } from "../../model/items";
import { lastLine } from "../../model/wording";
import type { CommandRun } from "../../protocol";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";
import { Terminal } from "../parts/terminal";

function outcome({ failure, flaky, attempts = 1 }: CommandRun): string {
  return failure ?? (flaky ? t("Flaky: passed at attempt {0}", attempts) : t("Passed"));
}

export function RunsLine({ pass, live, output }: { pass: Runs; live: boolean; output?: string }) {
  const running = live && !pass.over && pass.runs.some(({ result }) => !result);
  const passed = pass.runs.filter(({ result }) => result && !result.failure).length;
  const total = pass.runs.length;
  const tally =
    pass.round === 0
      ? t("{0} of {1} passed before the work", passed, total)
      : t("Commands: {0} of {1} passed", passed, total);
  const summary = (
    <>
      <Icon name={running ? "loading" : "beaker"} tone="quiet" />
      <span class="grow muted">{running ? t("Running the checks") : tally}</span>
    </>
  );
  return (
    <>
      <Fold summary={summary}>
        {pass.runs.map(({ checkId, command, result }) => (
          <Terminal
            key={checkId}
            command={command}
            output={result?.output}
            outcome={result && outcome(result)}
          />
        ))}
      </Fold>
      {running && output && <p class="muted clipped indented typed">{lastLine(output)}</p>}
    </>
  );
}
