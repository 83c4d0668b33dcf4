/** Keeps the newest content in view, or an open question from its top, until the user scrolls away. */

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon } from "./icon";

const MARGIN = 12;

function restingPlace(frame: HTMLElement): number {
  const end = frame.scrollHeight - frame.clientHeight;
  const question = frame.querySelector<HTMLElement>(".question");
  return question ? Math.min(end, question.offsetTop - MARGIN) : end;
}

interface Props {
  /** The key of an answer that ends the timeline. The user asked for it, so it is shown wherever they are. */
  answer?: number;
  children: ComponentChildren;
}

export function Scroller({ answer, children }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  const lastTop = useRef(0);
  const [away, setAway] = useState(false);

  function follow(): void {
    const element = frame.current;
    // Never upwards: the user may be reading further down a long question.
    if (element && following.current) element.scrollTop = Math.max(element.scrollTop, restingPlace(element));
  }

  function track(element: HTMLElement): void {
    if (element.scrollTop >= restingPlace(element) - MARGIN) following.current = true;
    else if (element.scrollTop < lastTop.current) following.current = false;
    lastTop.current = element.scrollTop;
    setAway(!following.current);
  }

  // Only news and a change of the panel's size move it; unfolding a card leaves it where it is.
  useLayoutEffect(follow, [children]);
  useLayoutEffect(() => {
    const element = frame.current;
    const last = element?.querySelector<HTMLElement>(".timeline > :last-child");
    if (answer === undefined || !element || !last) return;
    following.current = false;
    element.scrollTop = last.offsetTop - MARGIN;
    track(element);
  }, [answer]);
  useLayoutEffect(() => {
    const sizes = new ResizeObserver(follow);
    if (frame.current) sizes.observe(frame.current);
    return () => sizes.disconnect();
  }, []);

  return (
    <div class="scroller">
      <div class="frame" ref={frame} onScroll={(event) => track(event.currentTarget)}>
        {children}
      </div>
      {away && (
        <button
          type="button"
          class="latest"
          onClick={() => {
            following.current = true;
            follow();
          }}
        >
          <Icon name="arrow-down" label="Go to the latest" />
        </button>
      )}
    </div>
  );
}
