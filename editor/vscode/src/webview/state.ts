/**
 * Stores the forms, drafts and other values that outlive a component. Persistent values also survive a
 * reload.
 */

import { useLayoutEffect, useReducer } from "preact/hooks";
import type { Outcome } from "../panel/bridge";
import type { StateResult } from "../protocol";
import { editor } from "./host";

class Store {
  private readonly watchers = new Set<(name: string) => void>();

  constructor(
    private readonly values: Map<string, unknown>,
    private readonly save?: (values: Record<string, unknown>) => void,
  ) {}

  names(): string[] {
    return [...this.values.keys()];
  }

  get<T>(name: string): T | undefined {
    return this.values.get(name) as T | undefined;
  }

  set(name: string, value: unknown): void {
    if (value === undefined) this.values.delete(name);
    else this.values.set(name, value);
    this.save?.(Object.fromEntries(this.values));
    for (const watcher of this.watchers) watcher(name);
  }

  watch(watcher: (name: string) => void): () => void {
    this.watchers.add(watcher);
    return () => this.watchers.delete(watcher);
  }
}

export const persistent = new Store(new Map(Object.entries(editor.getState() ?? {})), (all) =>
  editor.setState(all),
);
export const transient = new Store(new Map());

export function useValue<T>(memory: Store, name: string): [T | undefined, (value: T | undefined) => void] {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  useLayoutEffect(() => memory.watch((changed) => changed === name && redraw()), [memory, name]);
  return [memory.get<T>(name), (value) => memory.set(name, value)];
}

export function addToDraft(name: string, text: string): void {
  persistent.set(name, [persistent.get<string>(name), text].filter(Boolean).join("\n\n") || undefined);
}

interface Submission {
  busy?: boolean;
  error?: string;
}

export interface Form extends Submission {
  draft: string;
  setDraft(text: string): void;
  setError(error: string | undefined): void;
  /** Resolves to whether the action succeeded. */
  submit(act: () => Promise<Outcome>): Promise<boolean>;
}

function isBeingSent(name: string): boolean {
  return transient.get<Submission>(name)?.busy ?? false;
}

export function useForm(name: string): Form {
  const [draft = "", keep] = useValue<string>(persistent, name);
  const [progress, setProgress] = useValue<Submission>(transient, name);

  async function submit(act: () => Promise<Outcome>): Promise<boolean> {
    if (isBeingSent(name)) return false;
    setProgress({ busy: true });
    const { done, error } = await act();
    if (done) keep(undefined);
    setProgress(error ? { error } : undefined);
    return done;
  }

  return {
    ...progress,
    draft,
    setDraft: (text) => keep(text || undefined),
    setError: (error) => setProgress({ ...transient.get<Submission>(name), error }),
    submit,
  };
}

export function answerDraft(taskId: string, questionId: string): string {
  return `${taskId}/answer/${questionId}`;
}

export function settingsDraft(taskId: string, questionId: string): string {
  return `${taskId}/terms/${questionId}`;
}

/**
 * A question can time out or be answered elsewhere while the user types. Its draft then moves to `target`.
 */
export function moveOrphanedDrafts({ taskId, questions }: StateResult, target: string): void {
  const open = questions.flatMap(({ questionId }) => [
    answerDraft(taskId, questionId),
    settingsDraft(taskId, questionId),
  ]);
  for (const name of persistent.names().filter((name) => !open.includes(name) && !isBeingSent(name))) {
    const isAnswer = name.startsWith(answerDraft(taskId, ""));
    if (isAnswer) addToDraft(target, persistent.get<string>(name) ?? "");
    if (isAnswer || name.startsWith(settingsDraft(taskId, ""))) persistent.set(name, undefined);
  }
}
