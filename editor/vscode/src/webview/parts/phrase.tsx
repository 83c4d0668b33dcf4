/** A line of a model's text where only code spans are drawn, so that it can stand inside a button. */

export function Phrase({ text }: { text: string }) {
  // Splitting on a group puts the spans at the odd places.
  return (
    <>{text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={part}>{part}</code> : part))}</>
  );
}
