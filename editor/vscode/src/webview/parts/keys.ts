/** Tells the user's keys from those of their input method. */

/** Some input methods end the composition before its last key arrives, and mark that key only with this code. */
const COMPOSING = 229;

export function isComposing(event: KeyboardEvent): boolean {
  return event.isComposing || event.keyCode === COMPOSING;
}

export function isEnter(event: KeyboardEvent): boolean {
  return event.key === "Enter" && !event.shiftKey && !isComposing(event);
}

export function isTyping(target: EventTarget | null): boolean {
  return target instanceof Element && target.matches("textarea, input[type=text], .composer *");
}
