/** One pass over the checks' commands, which unfolds to their output. */

import type { Runs } from "../../model/items";
import { counted } from "../../model/wording";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";
import { Terminal } from "../parts/terminal";

export function RunsLine({ pass, live }: { pass: Runs; live: boolean }) {
  const running = live && pass.round === undefined;
  const passed = pass.runs.filter(({ result }) => result && !result.failure).length;
  const tally = `${passed} of ${counted(pass.runs.length, "command")}`;
  const text = running
    ? "Running the checks"
    : pass.round === 0
      ? `Before the work: ${tally}`
      : `${tally} passed`;
  const summary = (
    <>
      <Icon name={running ? "loading" : "beaker"} tone="quiet" />
      <span class="grow muted">{text}</span>
    </>
  );
  return (
    <Fold summary={summary}>
      {pass.runs.map(({ checkId, command, result }) => (
        <Terminal
          key={checkId}
          command={command}
          output={result?.output}
          outcome={result && (result.failure ?? "Passed")}
        />
      ))}
    </Fold>
  );
}
