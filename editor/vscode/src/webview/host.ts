/** The panel's line to the extension host. */

import { reduce, type View } from "../model/view";
import type { FromPanel, Intent, Outcome, ToPanel } from "../panel/messages";

/** Its state outlives the page and the window; it holds the drafts. */
export const editor = acquireVsCodeApi<Record<string, string>>();

const awaited = new Map<number, (outcome: Outcome) => void>();
// An outcome may arrive for an earlier page, whose ids must not match ours.
let lastId = Date.now();

export function send(intent: Intent): Promise<Outcome> {
  const id = ++lastId;
  post({ type: "intent", id, intent });
  return new Promise((resolve) => awaited.set(id, resolve));
}

export function watchView(show: (view: View) => void): void {
  let view: View | undefined;
  window.addEventListener("message", ({ data: message }: MessageEvent<ToPanel>) => {
    if (message.type === "outcome") {
      awaited.get(message.id)?.(message.outcome);
      awaited.delete(message.id);
      return;
    }
    if (message.type === "view") view = message.view;
    else if (view) view = message.updates.reduce(reduce, view);
    if (view) show(view);
  });
  post({ type: "ready" });
}

function post(message: FromPanel): void {
  editor.postMessage(message);
}
