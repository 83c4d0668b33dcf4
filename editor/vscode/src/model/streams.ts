/** Text that a model or a check is still writing, kept until the journal has the whole of it. */

import type { DeltaNotice } from "../protocol";
import type { Entry } from "./notice";

/** By job id, or by role outside a job. */
export type Streams = Readonly<Record<string, DeltaNotice>>;

/** The role, and so the key, of a running check's output. */
export const CHECK = "check";
export const ORACLE = "oracle";
const OUTPUT_KEPT = 2000;

export function withDelta(streams: Streams, delta: DeltaNotice): Streams {
  const key = delta.jobId ?? delta.role;
  const text = (streams[key]?.text ?? "") + delta.text;
  return { ...streams, [key]: { ...delta, text: key === CHECK ? text.slice(-OUTPUT_KEPT) : text } };
}

export function afterEntry(streams: Streams, entry: Entry): Streams {
  const kept = Object.entries(streams).filter(([, stream]) => !ends(entry, stream));
  return kept.length === Object.keys(streams).length ? streams : Object.fromEntries(kept);
}

function ends(entry: Entry, stream: DeltaNotice): boolean {
  // The oracle speaks beside the task. What a cancelled question left is dropped when the next is asked.
  if (stream.role === ORACLE) return entry.method === "flower/event" && entry.params.role === ORACLE;
  if (entry.method === "flower/status") return entry.params.status !== "running";
  if (entry.method !== "flower/event") return false;
  const { kind, jobId, role } = entry.params;
  switch (kind) {
    case "text":
    case "tool_call":
    case "job":
      return (jobId ?? role) === (stream.jobId ?? stream.role);
    case "retry":
    case "error":
      return role === stream.role;
    case "check":
      return stream.role === CHECK;
    case "step":
      return true;
    default:
      return false;
  }
}
