/** The oracle's answer, which looks like nothing that the task itself says. */

import { t } from "@vscode/l10n";
import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { dollars } from "../../model/wording";
import type { DeltaNotice } from "../../protocol";
import type { Consultation } from "../foot/oracle";
import { Button } from "../parts/buttons";
import { Icon } from "../parts/icon";
import { Markdown } from "../parts/markdown";

export function OracleAnswer({
  question,
  answer,
  costUsd,
}: {
  question: string;
  answer: string;
  costUsd: number;
}) {
  return (
    <Card question={question} answer={answer}>
      <span class="muted small figure" title={t("Counted apart from the task's cost")}>
        {dollars(costUsd)}
      </span>
    </Card>
  );
}

export function OracleAtWork({ consultation, stream }: { consultation: Consultation; stream?: DeltaNotice }) {
  const leftOver = useRef(stream);
  return (
    <Card
      question={consultation.question}
      answer={stream === leftOver.current ? undefined : stream?.text}
      busy
    >
      <Button look="link" label={t("Cancel")} onClick={consultation.cancel} />
    </Card>
  );
}

interface Props {
  question: string;
  answer?: string;
  busy?: boolean;
  children: ComponentChildren;
}

function Card({ question, answer, busy, children }: Props) {
  return (
    <article class="card oracle stack tight" aria-label={t("Oracle")} aria-busy={busy}>
      <div class="row">
        <Icon name={busy ? "loading" : "sparkle"} />
        <strong class="grow">{t("Oracle")}</strong>
        {children}
      </div>
      <p class="muted verbatim asked">{question}</p>
      {answer && <Markdown text={answer} />}
    </article>
  );
}
