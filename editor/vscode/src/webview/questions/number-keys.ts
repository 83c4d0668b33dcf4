/** Lets the keys 1 to 9 press a question's options, wherever in the panel nothing is being typed. */

import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { isComposing, isTyping } from "../parts/keys";

/** Of several cards, the keys belong to the one that has the focus, else to the first. */
export function useNumberKeys(card: RefObject<HTMLElement | null>): void {
  useLayoutEffect(() => {
    function press(event: KeyboardEvent): void {
      // A key that is held down must not answer the next question unseen.
      if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || !/^[1-9]$/.test(event.key))
        return;
      if (isComposing(event) || isTyping(event.target)) return;
      const addressed = document.activeElement?.closest(".question") ?? document.querySelector(".question");
      if (!addressed || addressed !== card.current) return;
      if (isInSight(addressed))
        addressed.querySelector<HTMLElement>(`[aria-keyshortcuts="${event.key}"]`)?.click();
      else addressed.scrollIntoView({ block: "nearest" });
    }
    document.addEventListener("keydown", press);
    return () => document.removeEventListener("keydown", press);
  }, []);
}

function isInSight(card: Element): boolean {
  const [box, frame] = [card.getBoundingClientRect(), card.closest(".frame")?.getBoundingClientRect()];
  return frame !== undefined && box.top < frame.bottom && box.bottom > frame.top;
}
