/** Writes selected text as Markdown, to follow what the user says about it. */

/** Of a longer selection only the place is given: agents can read the file. */
const LONGEST = 8000;

export interface Excerpt {
  path: string;
  language: string;
  text: string;
  /** From 0, as the editor counts. */
  start: { line: number };
  end: { line: number; character: number };
}

export function quotation({ path, language, text, start, end }: Excerpt): string {
  // A selection of whole lines ends at the start of the next.
  const last = end.character === 0 && end.line > start.line ? end.line : end.line + 1;
  const lines = last > start.line + 1 ? `${start.line + 1}-${last}` : `${last}`;
  const place = `\n\n${path}:${lines}`;
  if (!text.trim() || text.length > LONGEST) return place;
  const fence = "`".repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return `${place}\n${fence}${language}\n${text.replaceAll("\r\n", "\n").replace(/\n$/, "")}\n${fence}`;
}
