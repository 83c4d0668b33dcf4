/**
 * The extension's own Python environments, each made from the wheel that one release carries.
 *
 * None is ever changed: a task may still run in an old one, and two windows may install at once.
 */

import { createHash } from "node:crypto";
import { mkdtemp, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { executable, isProgram, type Running, run } from "./programs";

const COMPLETE = "complete";
const PREFIX = "server-";
const DAY_MS = 24 * 60 * 60 * 1000;

export interface Wheel {
  path: string;
  digest: string;
}

export interface Environment {
  folder: string;
  program: string;
  /** Of the wheel that it was made from. Absent while it is unfinished. */
  digest: string | undefined;
  /** False once the Python that it was made with has gone. */
  runs: boolean;
  madeAt: number;
}

export async function carriedWheel(dist: string): Promise<Wheel | undefined> {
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

/** The newest first. */
export async function environments(home: string): Promise<Environment[]> {
  const names = await readdir(home).catch(() => []);
  const found = names.filter((name) => name.startsWith(PREFIX)).map((name) => describe(join(home, name)));
  return (await Promise.all(found)).sort((one, other) => other.madeAt - one.madeAt);
}

/** Returns the server's path. Only the wheel's dependencies come from a registry. */
export async function createEnvironment(python: string, wheel: Wheel, running: Running): Promise<string> {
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

/** Keeps the newest two, and an unfinished one for as long as another window could be at it. */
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
