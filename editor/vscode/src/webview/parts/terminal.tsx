/** A command, exactly as it runs, with what came of it. */

import { t } from "@vscode/l10n";
import { SPELLED, spelled } from "../../model/spelling";
import { withoutColours } from "../../model/wording";

interface Props {
  command?: string;
  /** A tool's input that is not a shell command. */
  input?: string;
  output?: string;
  expect?: string;
  outcome?: string;
}

export function Terminal({ command, input, output, expect, outcome }: Props) {
  const exact = command ?? input;
  return (
    <div class="terminal">
      {exact && (
        <pre class={command ? "exact command" : "exact"}>
          <Spelled text={exact} />
        </pre>
      )}
      {output?.trim() && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        <pre class="output" tabIndex={0}>
          {withoutColours(output).trimEnd()}
        </pre>
      )}
      {expect && (
        <p class="outcome">
          {t("Must print")}{" "}
          <samp class="exact">
            <Spelled text={expect} />
          </samp>
        </p>
      )}
      {outcome && <p class="outcome">{outcome}</p>}
    </div>
  );
}

export function Spelled({ text }: { text: string }) {
  const parts = spelled(text).split(SPELLED);

  return (
    <>
      {parts.map((part, index) => (index % 2 ? <mark title={t("A hidden character")}>{part}</mark> : part))}
    </>
  );
}
