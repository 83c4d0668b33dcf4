/** One pass over the checks' commands, which unfolds to their output. */

import type { Runs } from "../../model/items";
import { counted, lastLine } from "../../model/wording";
import type { CommandRun } from "../../protocol";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";
import { Terminal } from "../parts/terminal";

function outcome({ failure, flaky, attempts }: CommandRun): string {
  return failure ?? (flaky ? `Flaky: passed at attempt ${attempts}` : "Passed");
}

export function RunsLine({ pass, live, output }: { pass: Runs; live: boolean; output?: string }) {
  const running = live && !pass.over && pass.runs.some(({ result }) => !result);
  const passed = pass.runs.filter(({ result }) => result && !result.failure).length;
  const total = pass.runs.length;
  const tally =
    pass.round === 0
      ? `${passed} of ${total} passed before the work`
      : `${passed} of ${counted(total, "command")} passed`;
  const summary = (
    <>
      <Icon name={running ? "loading" : "beaker"} tone="quiet" />
      <span class="grow muted">{running ? "Running the checks" : tally}</span>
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
      {running && output && <pre class="muted clipped live-output">{lastLine(output)}</pre>}
    </>
  );
}
