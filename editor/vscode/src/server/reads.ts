/** Keeps reads from overlapping. Callers that wait for one share the next. */

export function oneAtATime(read: () => Promise<void>): () => Promise<void> {
  let last: Promise<unknown> = Promise.resolve();
  let queued: Promise<void> | undefined;
  return () => {
    if (!queued) {
      queued = last.then(() => {
        queued = undefined;
        return read();
      });
      last = Promise.allSettled([queued]);
    }
    return queued;
  };
}
