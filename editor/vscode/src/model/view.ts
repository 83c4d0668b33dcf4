/**
 * Folds updates into the state that is displayed. The extension host and the webview both run this reducer.
 */

import type { DeltaNotice, StateResult } from "../protocol";
import { afterEntry, type Entry, type Streams, withDelta } from "./notices";
import { append, emptyTimeline, replay, type Timeline } from "./timeline";

export interface View {
  /** True until the server has said whether there is a task. */
  loading: boolean;
  /** Why the server is unavailable. */
  problem?: string;
  task?: StateResult;
  timeline: Timeline;
  streams: Streams;
}

export type Update =
  | { type: "connecting" }
  | { type: "problem"; message: string }
  | { type: "empty" }
  | { type: "attached"; task: StateResult; history: Entry[] }
  | { type: "state"; task: StateResult }
  | { type: "entry"; entry: Entry }
  | { type: "delta"; delta: DeltaNotice };

export const initialView: View = { loading: true, timeline: emptyTimeline, streams: {} };

export function reduce(view: View, update: Update): View {
  switch (update.type) {
    case "connecting":
      return initialView;
    case "problem":
      return { ...view, loading: false, problem: update.message };
    case "empty":
      return { ...initialView, loading: false };
    case "attached":
      return {
        loading: false,
        task: update.task,
        timeline: replay(update.history),
        streams: {},
      };
    case "state":
      return { ...view, problem: undefined, task: update.task };
    case "entry":
      return {
        ...view,
        timeline: append(view.timeline, update.entry),
        streams: afterEntry(view.streams, update.entry),
      };
    case "delta":
      return { ...view, streams: withDelta(view.streams, update.delta) };
  }
}
