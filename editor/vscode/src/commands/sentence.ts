/** An input box whose text comes back the next time, unless it was put to use. */

import * as vscode from "vscode";
import type { Folder } from "../folder";
import { inert } from "../model/wording";
import { revealPanel } from "../panel/reveal";
import { given } from "./dialogs";

export interface Box {
  title: string;
  placeHolder: string;
  prompt: string;
}

export async function askSentence(
  { services: { memory }, key }: Folder,
  name: "prompt" | "question",
  box: Box,
  use: (sentence: string) => Promise<boolean>,
): Promise<void> {
  const draft = `draft:${name}:${key}`;
  const options = {
    ...box,
    prompt: inert(box.prompt),
    value: memory.get<string>(draft),
    ignoreFocusOut: true,
    // It is called as the user types, so the draft also outlives Escape and a reload.
    validateInput: (text: string) => void memory.update(draft, text || undefined),
  };
  const sentence = (await given(vscode.window.showInputBox(options))).trim();
  await memory.update(draft, sentence || undefined);
  if (!sentence || !(await use(sentence))) return;
  await memory.update(draft, undefined);
  await revealPanel();
}
