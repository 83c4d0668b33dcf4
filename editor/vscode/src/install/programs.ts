/** Finds and runs programs without a shell, including a Python that can run the server. */

import { spawn } from "node:child_process";
import { constants } from "node:fs";
import { access, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { createInterface } from "node:readline";
import { t } from "@vscode/l10n";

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

/**
 * Resolves the program in a setting. A relative path is rejected, since the opened folder could supply it.
 */
export async function programFromSetting(setting: string): Promise<string | undefined> {
  const program = setting.replace(/^~(?=[/\\])/, homedir);
  return isAbsolute(program) && (await isProgram(program)) ? program : undefined;
}

/** Lists the paths at which a PATH could have the program. Relative entries are ignored. */
export function candidatesOnPath(path: string, name: string): string[] {
  return [...new Set(path.split(delimiter).filter(isAbsolute))].map((folder) =>
    join(folder, executable(name)),
  );
}

export interface RunOptions {
  cwd: string;
  signal: AbortSignal;
  output: Log;
}

/** Settles when the program exits. On failure, the error quotes the end of its output. */
export function run(program: string, args: string[], { cwd, signal, output }: RunOptions): Promise<void> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd, signal, stdio: ["ignore", "pipe", "pipe"], windowsHide: true });
    let tail: string[] = [];
    const onLine = (line: string) => {
      if (line.trim()) tail = [...tail.slice(-1), line.trim()];
      output(line);
    };
    for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", onLine);
    child.on("error", (error) => onLine(error.message));
    child.on("close", (code) =>
      code === 0 ? resolve() : reject(new Error(tail.join(" ") || `exit ${code}`)),
    );
  });
}

const OLDEST_MINOR = 11;
const NAMES = [
  "python3",
  "python3.15",
  "python3.14",
  "python3.13",
  "python3.12",
  "python3.11",
  "python",
  "py",
];
const PROBE_MS = 20_000;
// Debian ships venv without the ensurepip that it needs. The probe also runs on Python 2.
const PROBE = `import sys
try:
    import ensurepip, venv
    state = "venv"
except ImportError:
    state = "bare"
print("python %d %d %s" % (sys.version_info[0], sys.version_info[1], state))`;

export class NoPython extends Error {}

interface Python {
  program: string;
  version: string;
  recent: boolean;
  hasVenv: boolean;
}

/** `cwd` must be the extension's own folder, because Python imports from its working directory. */
export async function findPython(setting: string, path: string, cwd: string, log: Log): Promise<string> {
  const unsuitable: Python[] = [];
  for (const program of await candidates(setting, path)) {
    const python = await probe(program, cwd, log);
    if (python?.recent && python.hasVenv) return program;
    if (python) unsuitable.push(python);
  }
  throw new NoPython(explanation(unsuitable));
}

async function candidates(setting: string, path: string): Promise<string[]> {
  if (setting) {
    const program = await programFromSetting(setting);
    if (program) return [program];
    throw new NoPython(
      t(
        "The setting {0} is “{1}”, which is not the absolute path of a program. Correct it, or clear it.",
        "flower.pythonPath",
        setting,
      ),
    );
  }
  const places = NAMES.flatMap((name) => candidatesOnPath(path, name));
  const found = await Promise.all(places.map(isProgram));
  return places.filter((_, index) => found[index]);
}

async function probe(program: string, cwd: string, log: Log): Promise<Python | undefined> {
  const lines: string[] = [];
  const running = { cwd, signal: AbortSignal.timeout(PROBE_MS), output: (line: string) => lines.push(line) };
  await run(program, ["-E", "-c", PROBE], running).catch((error: Error) =>
    log(`${program} does not run: ${error.message}`),
  );
  const [, major, minor, state] = lines.join("\n").match(/^python (\d+) (\d+) (\w+)$/m) ?? [];
  if (!state) return undefined;
  const python = {
    program,
    version: `${major}.${minor}`,
    recent: major === "3" && Number(minor) >= OLDEST_MINOR,
    hasVenv: state === "venv",
  };
  log(`${program} is Python ${python.version}${python.hasVenv ? "" : ", without venv"}`);
  return python;
}

function explanation(unsuitable: Python[]): string {
  const bare = unsuitable.find(({ recent }) => recent);
  if (bare) {
    return t(
      "{0} lacks Python’s venv module. On Debian and Ubuntu, run “sudo apt install python{1}-venv”, then try again.",
      bare.program,
      bare.version,
    );
  }
  const [old] = unsuitable;
  return old
    ? t(
        "Flower needs Python 3.11 or newer, and {0} is Python {1}. Install a newer one, or name one in the setting flower.pythonPath.",
        old.program,
        old.version,
      )
    : t(
        "Flower needs Python 3.11 or newer, and there is none on the PATH. Install one, or name one in the setting flower.pythonPath.",
      );
}
