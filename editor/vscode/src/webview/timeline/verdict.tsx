/** A round's verdict: each check's ruling with its reason and evidence, unfolded where the newest fell short. */

import { t } from "@vscode/l10n";
import { remarkLabels, rulingStanding } from "../../model/standing";
import { baseName } from "../../model/wording";
import type { CheckResult, Verdict } from "../../protocol";
import { FileLink } from "../parts/file-link";
import { Fold } from "../parts/fold";
import { Icon } from "../parts/icon";
import { Markdown } from "../parts/markdown";
import { Phrase } from "../parts/phrase";
import { Terminal } from "../parts/terminal";

export function VerdictCard({ verdict, newest }: { verdict: Verdict; newest: boolean }) {
  const { label, tone } = rulingStanding(verdict.state);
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
  const { icon, label, tone } = rulingStanding(result.state);
  const summary = (
    <>
      <Icon name={icon} tone={tone} label={label} />
      <span class="grow">
        <Phrase text={result.text} />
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
