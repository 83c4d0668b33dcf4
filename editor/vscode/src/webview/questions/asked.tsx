/** What a question asks. Where an answer would let something run, nothing of it can hide. */

import { t } from "@vscode/l10n";
import { hidesCharacters, spelled } from "../../model/spelling";
import type { Permission, Question } from "../../protocol";
import { Icon } from "../parts/icon";
import { Markdown } from "../parts/markdown";
import { Spelled, Terminal } from "../parts/terminal";

export function Asked({ question: { kind, text, permission, proposal } }: { question: Question }) {
  if (permission) return <Call permission={permission} />;
  if (proposal) return <Markdown text={proposal.statement} />;
  // Markdown would turn a carriage return into a line feed before it could be spelled out.
  return <Markdown text={kind === "clarify" ? text : spelled(text)} />;
}

function Call({ permission: { tool, input } }: { permission: Permission }) {
  return (
    <div class="stack tight">
      {tool === "Bash" ? <Terminal command={input} /> : <Terminal input={input} />}
      <HiddenWarning texts={[input]} />
    </div>
  );
}

export function Grants({ grants }: { grants: readonly string[] }) {
  return (
    <span class="grants small">
      {grants.map((grant) => (
        <code key={grant} class="exact">
          <Spelled text={grant} />
        </code>
      ))}
    </span>
  );
}

export function HiddenWarning({ texts }: { texts: (string | undefined)[] }) {
  return texts.some((text) => text && hidesCharacters(text)) ? (
    <Warning text={t("It holds hidden characters, which are spelled out here.")} />
  ) : null;
}

export function Warning({ text }: { text: string }) {
  return (
    <div class="row">
      <Icon name="warning" tone="attention" label={t("Warning")} />
      <p>{text}</p>
    </div>
  );
}
