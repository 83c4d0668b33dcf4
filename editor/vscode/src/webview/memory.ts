/** Named values that outlive the component which shows them. The kept ones outlive the window too. */

import { useLayoutEffect, useReducer } from "preact/hooks";
import { editor } from "./host";

class Memory {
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

export const kept = new Memory(new Map(Object.entries(editor.getState() ?? {})), (all) =>
  editor.setState(all),
);
export const fleeting = new Memory(new Map());

export function useValue<T>(memory: Memory, name: string): [T | undefined, (value: T | undefined) => void] {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  useLayoutEffect(() => memory.watch((changed) => changed === name && redraw()), [memory, name]);
  return [memory.get<T>(name), (value) => memory.set(name, value)];
}

export function addToDraft(name: string, text: string): void {
  kept.set(name, [kept.get<string>(name), text].filter(Boolean).join("\n\n") || undefined);
}
