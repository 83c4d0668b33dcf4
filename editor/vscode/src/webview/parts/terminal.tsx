/** A command, exactly as it runs, with what came of it. */

export function Terminal({
  command,
  output,
  outcome,
}: {
  command?: string;
  output?: string;
  outcome?: string;
}) {
  return (
    <div class="terminal">
      {command && <pre class="command">{command}</pre>}
      {output?.trim() && <pre class="output">{output.trimEnd()}</pre>}
      {outcome && <p class="outcome">{outcome}</p>}
    </div>
  );
}
