/** Escapes and quotes text, so that it cannot hide characters or be read as markup. */

/** Controls, direction marks, what has no width, and every blank but the space, the tab and the line feed. */
const HIDDEN = /(?![ \t\n])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** Splitting on it puts what was spelled out at the odd places. */
export const REVEALED = /(⟨U\+[0-9A-F]{4,6}⟩)/;

export function revealHidden(text: string): string {
  return text.replace(HIDDEN, (character) => {
    const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
    return `⟨U+${code.padStart(4, "0")}⟩`;
  });
}

export function hidesCharacters(text: string): boolean {
  return revealHidden(text) !== text;
}

/** VS Code makes links, also to commands, of `[text](target)` in notifications and prompts. */
export function escapeLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

/** VS Code draws `$(name)` in a test's label or a quick pick as an icon. This keeps it text. */
export function escapeIcons(text: string): string {
  return text.replace(/\$\([\w-]+(~\w+)?\)/g, "\\$&");
}

/** Of a longer selection only the place is given: agents can read the file. */
const LONGEST = 8000;

interface Excerpt {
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
