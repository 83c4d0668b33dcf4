/** Finds the flower-ls program: the setting first, then the PATH. */

import { constants } from "node:fs";
import { access, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";

const PROGRAM = process.platform === "win32" ? "flower-ls.exe" : "flower-ls";

export class ServerNotFound extends Error {}

export async function locateServer(
  setting: string,
  path: string,
  log: (line: string) => void,
): Promise<string> {
  if (setting) {
    const program = setting.replace(/^~(?=[/\\])/, homedir);
    log(`Looking for the server at flower.serverPath: ${program}`);
    if (isAbsolute(program) && (await isProgram(program))) return program;
    throw new ServerNotFound(
      `The setting flower.serverPath is “${setting}”, which is not the absolute path of a program. Correct it, or clear it to search the PATH.`,
    );
  }
  // A relative entry would let the opened folder supply the program.
  for (const folder of path.split(delimiter).filter(isAbsolute)) {
    const program = join(folder, PROGRAM);
    log(`Looking for the server on the PATH: ${program}`);
    if (await isProgram(program)) return program;
  }
  throw new ServerNotFound(
    "The flower-ls program is not on the PATH. Install it as its README describes, or name it in the setting flower.serverPath.",
  );
}

function isProgram(path: string): Promise<boolean> {
  return access(path, constants.X_OK)
    .then(() => stat(path))
    .then(
      (found) => found.isFile(),
      () => false,
    );
}
