/** Finds programs and runs them, without a shell. */

import { spawn } from "node:child_process";
import { constants } from "node:fs";
import { access, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { createInterface } from "node:readline";

export type Log = (line: string) => void;

export function executable(name: string): string {
  return process.platform === "win32" ? `${name}.exe` : name;
}

export function isProgram(path: string): Promise<boolean> {
  return access(path, constants.X_OK)
    .then(() => stat(path))
    .then(
      (found) => found.isFile(),
      () => false,
    );
}

/** The program that a setting names. A relative path would let the opened folder supply it. */
export async function namedBy(setting: string): Promise<string | undefined> {
  const program = setting.replace(/^~(?=[/\\])/, homedir);
  return isAbsolute(program) && (await isProgram(program)) ? program : undefined;
}

/** Where a PATH could have the program, leaving out its relative entries. */
export function placesOn(path: string, name: string): string[] {
  return [...new Set(path.split(delimiter).filter(isAbsolute))].map((folder) =>
    join(folder, executable(name)),
  );
}

export interface Running {
  cwd: string;
  signal: AbortSignal;
  output: Log;
}

/** Settles once the program has gone. A failure quotes the end of its output. */
export function run(program: string, args: string[], { cwd, signal, output }: Running): Promise<void> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd, signal, stdio: ["ignore", "pipe", "pipe"], windowsHide: true });
    let tail: string[] = [];
    const hear = (line: string) => {
      if (line.trim()) tail = [...tail.slice(-1), line.trim()];
      output(line);
    };
    for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", hear);
    child.on("error", (error) => hear(error.message));
    child.on("close", (code) =>
      code === 0 ? resolve() : reject(new Error(tail.join(" ") || `exit ${code}`)),
    );
  });
}
