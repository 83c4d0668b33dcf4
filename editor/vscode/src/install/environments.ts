/**
 * Creates the extension's Python environments from the bundled wheel, and locates the server.
 *
 * An environment is never modified: a task may still run in an old one, and two windows may install at once.
 */

import { createHash } from "node:crypto";
import { mkdtemp, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { t } from "@vscode/l10n";
import {
  candidatesOnPath,
  executable,
  isProgram,
  type Log,
  programFromSetting,
  type RunOptions,
  run,
} from "./programs";

const COMPLETE = "complete";
const PREFIX = "server-";
const DAY_MS = 24 * 60 * 60 * 1000;

export interface Wheel {
  path: string;
  digest: string;
}

interface Environment {
  folder: string;
  program: string;
  /** The digest of the wheel that it was created from. Absent while it is incomplete. */
  digest: string | undefined;
  /** False if the Python that it was created with no longer exists. */
  runs: boolean;
  madeAt: number;
}

export async function bundledWheel(dist: string): Promise<Wheel | undefined> {
  const name = (await readdir(dist)).find((name) => name.endsWith(".whl"));
  if (!name) return undefined;
  const path = join(dist, name);
  return {
    path,
    digest: createHash("sha256")
      .update(await readFile(path))
      .digest("hex"),
  };
}

/** Lists the environments, newest first. */
async function environments(home: string): Promise<Environment[]> {
  const names = await readdir(home).catch(() => []);
  const found = names.filter((name) => name.startsWith(PREFIX)).map((name) => describe(join(home, name)));
  return (await Promise.all(found)).sort((one, other) => other.madeAt - one.madeAt);
}

/** Returns the server's path. Only the wheel's dependencies come from a registry. */
export async function createEnvironment(python: string, wheel: Wheel, running: RunOptions): Promise<string> {
  const folder = await mkdtemp(join(running.cwd, PREFIX));
  try {
    await run(python, ["-I", "-m", "venv", folder], running);
    const flags = [
      "--no-input",
      "--no-compile",
      "--no-user",
      "--disable-pip-version-check",
      "--progress-bar=off",
    ];
    await run(script(folder, "python"), ["-I", "-u", "-m", "pip", "install", ...flags, wheel.path], running);
    await run(script(folder, "flower-ls"), ["--version"], running);
    await writeFile(join(folder, COMPLETE), wheel.digest);
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    throw error;
  }
  return script(folder, "flower-ls");
}

/**
 * Keeps the newest two environments, and an incomplete one while another window could still be creating it.
 */
export async function prune(home: string, now: number): Promise<void> {
  const all = await environments(home);
  const outdated = all.filter(({ digest }) => digest).slice(2);
  const abandoned = all.filter(({ digest, madeAt }) => !digest && now - madeAt > DAY_MS);
  for (const { folder } of [...outdated, ...abandoned]) await rm(folder, { recursive: true, force: true });
}

async function describe(folder: string): Promise<Environment> {
  const program = script(folder, "flower-ls");
  return {
    folder,
    program,
    digest: await readFile(join(folder, COMPLETE), "utf8").catch(() => undefined),
    runs: (await isProgram(program)) && (await isProgram(script(folder, "python"))),
    madeAt: await stat(folder).then(
      ({ mtimeMs }) => mtimeMs,
      () => 0,
    ),
  };
}

function script(folder: string, name: string): string {
  return join(folder, process.platform === "win32" ? "Scripts" : "bin", executable(name));
}

export class BadServerPath extends Error {}

interface Search {
  setting: string;
  /** The folder of the extension's own environments. */
  home: string;
  /** The digest of the wheel that is bundled with the extension. */
  digest: string | undefined;
  path: string;
}

interface Found {
  program?: string;
  /** The extension's own environment is from another release, or is broken. */
  outdated?: boolean;
}

/** Searches in this order: the setting, the extension's own environment, the PATH. */
export async function locateServer({ setting, home, digest, path }: Search, log: Log): Promise<Found> {
  log(`Looking for the server at flower.serverPath: ${setting || "not set"}`);
  if (setting) {
    const program = await programFromSetting(setting);
    if (program) return { program };
    throw new BadServerPath(
      t(
        "The setting {0} is “{1}”, which is not the absolute path of a program. Correct it, or clear it.",
        "flower.serverPath",
        setting,
      ),
    );
  }

  log(`Looking for the server in the extension's own environment: ${home}`);
  const own = (await environments(home)).filter((environment) => environment.digest);
  const usable = own.filter(({ runs }) => runs);
  const current = usable.find((environment) => environment.digest === digest);
  if (current) return { program: current.program };
  if (own.length > 0 && digest) return { program: usable[0]?.program, outdated: true };

  for (const program of candidatesOnPath(path, "flower-ls")) {
    log(`Looking for the server on the PATH: ${program}`);
    if (await isProgram(program)) return { program };
  }
  return {};
}
