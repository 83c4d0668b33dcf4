/** Renders runs of the checks' commands, and verdicts, in the timeline. */

import { t } from "@vscode/l10n";
import { baseName, lastLine } from "../../model/format";
import type { Runs } from "../../model/items";
import { remarkLabels, verdictBadge } from "../../model/status";
import type { CheckResult, CommandRun, Verdict } from "../../protocol";
import { FileLink, Fold, Icon } from "../controls";
import { InlineText, Markdown, Terminal } from "../text";

function runOutcome({ failure, flaky, attempts = 1 }: CommandRun): string {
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
            outcome={result && runOutcome(result)}
          />
        ))}
      </Fold>
      {running && output && <p class="muted clipped indented typed">{lastLine(output)}</p>}
    </>
  );
}

export function VerdictCard({ verdict, newest }: { verdict: Verdict; newest: boolean }) {
  const { label, tone } = verdictBadge(verdict.state);
  const outdated = verdict.stale && verdict.state === "achieved";
  return (
    <article
      class={`card verdict ${outdated ? "quiet" : tone}`}
      aria-label={t("Verdict of round {0}", verdict.round)}
    >
      <div class="row banner">
        <Icon name="law" />
        <strong class="grow">{label}</strong>
        <span class="muted small">{t("Round {0}", verdict.round)}</span>
      </div>
      {verdict.stale && newest && <p class="muted small">{t("The goal or the files have changed since.")}</p>}
      {verdict.checks.map((result) => (
        <Ruling key={result.id} result={result} open={newest && result.state !== "achieved"} />
      ))}
    </article>
  );
}

function Ruling({ result, open }: { result: CheckResult; open: boolean }) {
  const { icon, label, tone } = verdictBadge(result.state);
  const summary = (
    <>
      <Icon name={icon} tone={tone} label={label} />
      <span class="grow">
        <InlineText text={result.text} />
        {remarkLabels(result).map((remark) => (
          <span key={remark} class="tag">
            {remark}
          </span>
        ))}
      </span>
    </>
  );
  const outcome = result.exitCode === undefined ? undefined : t("Exit code {0}", result.exitCode);
  return (
    <Fold summary={summary} open={open}>
      <div class="stack tight indented">
        {result.reason && <Markdown text={result.reason} />}
        {result.path && <FileLink path={result.path} line={result.line} />}
        {result.evidence?.map((path) => (
          <FileLink key={path} path={path} label={baseName(path)} />
        ))}
      </div>
      {result.original && (
        <>
          <p class="label">{t("Before the appeal")}</p>
          <Terminal command={result.original.run} expect={result.original.expect} />
          <p class="label">{t("Since the appeal")}</p>
        </>
      )}
      {result.run && (
        <Terminal
          command={result.run}
          output={result.output}
          expect={result.original && result.expect}
          outcome={outcome}
        />
      )}
    </Fold>
  );
}
