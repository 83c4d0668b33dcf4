/** A round's verdict: each check's ruling with its reason and evidence, unfolded where it fell short. */

import { RULINGS, remarks } from "../../model/standing";
import type { CheckResult, Verdict } from "../../protocol";
import { FileLink } from "../parts/file-link";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";
import { Markdown } from "../parts/markdown";
import { Phrase } from "../parts/phrase";
import { Terminal } from "../parts/terminal";

export function VerdictCard({ verdict }: { verdict: Verdict }) {
  const { label, tone } = RULINGS[verdict.state];
  return (
    <article
      class={`card verdict ${verdict.stale ? "quiet" : tone}`}
      aria-label={`Verdict of round ${verdict.round}`}
    >
      <div class="row banner">
        <Icon name="law" />
        <strong class="grow">{label}</strong>
        <span class="muted">Round {verdict.round}</span>
      </div>
      {verdict.stale && <p class="muted">The goal or the files have changed since.</p>}
      {verdict.checks.map((result) => (
        <Ruling key={result.id} result={result} />
      ))}
    </article>
  );
}

function Ruling({ result }: { result: CheckResult }) {
  const { icon, label, tone } = RULINGS[result.state];
  const summary = (
    <>
      <Icon name={icon} tone={tone} label={label} />
      <span class="grow">
        <Phrase text={result.text} />
      </span>
      <span class="remark attention">{remarks(result).join(", ")}</span>
    </>
  );
  const outcome = result.exitCode === undefined ? undefined : `Exit code ${result.exitCode}`;
  return (
    <Fold summary={summary} open={result.state !== "achieved"}>
      {result.reason && <Markdown text={result.reason} />}
      {result.path && <FileLink path={result.path} line={result.line} />}
      {result.original && (
        <>
          <p class="muted">Before an appeal</p>
          <Terminal
            command={result.original.run}
            outcome={result.original.expect && `Must print: ${result.original.expect}`}
          />
          <p class="muted">Since the appeal{result.expect && `, it must print: ${result.expect}`}</p>
        </>
      )}
      {result.run && <Terminal command={result.run} output={result.output} outcome={outcome} />}
      {result.evidence?.map((path) => (
        <FileLink key={path} path={path} label={path.split(/[\\/]/).at(-1)} />
      ))}
    </Fold>
  );
}
