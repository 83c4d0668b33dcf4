/** The panel's line to the extension host. */

import { reduce, type View } from "../model/view";
import type { Command, FromPanel, Intent, Method, Outcome, ToPanel } from "../panel/messages";
import type { Requests } from "../protocol";

export const editor = acquireVsCodeApi<Record<string, unknown>>();

const awaited = new Map<number, (outcome: Outcome) => void>();
// An outcome may arrive for an earlier page, whose ids must not match ours.
let lastId = Date.now();

export function send(intent: Intent, cancel?: AbortSignal): Promise<Outcome> {
  const id = ++lastId;
  post({ type: "intent", id, intent });
  cancel?.addEventListener("abort", () => post({ type: "cancel", id }));
  return new Promise((resolve) => awaited.set(id, resolve));
}

export function request<M extends Method>(method: M, params: Requests[M]["params"], cancel?: AbortSignal) {
  return send({ type: "request", method, params }, cancel) as Promise<Outcome<Requests[M]["result"]>>;
}

export function run(name: Command, taskId?: string): Promise<Outcome> {
  return send({ type: "command", name, taskId });
}

export function watchView(show: (view: View, present: boolean) => void): void {
  let view: View | undefined;
  let present = false;
  window.addEventListener("message", ({ data: message }: MessageEvent<ToPanel>) => {
    switch (message.type) {
      case "outcome":
        awaited.get(message.id)?.(message.outcome);
        awaited.delete(message.id);
        return;
      case "presence":
        present = message.present;
        break;
      case "view":
        view = message.view;
        break;
      case "updates":
        view &&= message.updates.reduce(reduce, view);
        break;
    }
    if (view) show(view, present);
  });
  post({ type: "ready" });
}

function post(message: FromPanel): void {
  editor.postMessage(message);
}
