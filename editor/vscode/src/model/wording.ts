/** Turns amounts, names and errors into text for people. */

/** As the server writes it: an amount that is not nothing never reads as $0.00. */
export function dollars(amount: number): string {
  if (amount > 0 && amount < 0.1) return `$${Math.max(amount, 0.0001).toFixed(4)}`;
  return amount.toLocaleString("en-US", { style: "currency", currency: "USD" });
}

export function spent({ costUsd, estimated }: { costUsd: number; estimated: boolean }): string {
  return (estimated ? "~" : "") + dollars(costUsd);
}

export function tokens(count: number): string {
  return count < 10_000
    ? count.toLocaleString("en-US")
    : `${Math.round(count / 1000).toLocaleString("en-US")}k`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** `goal_setter` becomes "Goal setter". */
export function capitalised(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}

export function firstLine(text: string): string {
  return text.trim().split("\n", 1)[0] ?? "";
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's escape sequences begin with one
const ESCAPE_SEQUENCE = /\x1b\[[0-?]*[ -/]*[@-~]/g;

/** A progress bar draws itself anew after a carriage return, which so ends a line too. */
export function lastLine(output: string): string {
  return (
    output
      .replace(ESCAPE_SEQUENCE, "")
      .trim()
      .split(/[\r\n]/)
      .at(-1) ?? ""
  );
}

/** VS Code makes links, also to commands, of `[text](target)` in notifications and prompts. */
export function inert(text: string): string {
  return text.replaceAll("](", "] (");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
