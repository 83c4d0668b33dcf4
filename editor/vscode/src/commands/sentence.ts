/** An input box whose text comes back the next time, unless it was put to use. */

import * as vscode from "vscode";
import type { Folder } from "../folder";
import { inert } from "../model/wording";

export async function askSentence(
  { memory }: Folder,
  name: string,
  box: { title: string; placeHolder: string; prompt: string },
  use: (sentence: string) => Promise<boolean>,
): Promise<void> {
  const key = `draft:${name}`;
  const sentence = await vscode.window.showInputBox({
    ...box,
    prompt: inert(box.prompt),
    value: memory.get<string>(key),
    ignoreFocusOut: true,
  });
  if (sentence === undefined) return;
  await memory.update(key, sentence);
  if (await use(sentence)) await memory.update(key, undefined);
}
