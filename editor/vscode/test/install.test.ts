/**
 * Tests finding the server and a Python, and managing the extension's environments, on real folders and
 * programs.
 */

import assert from "node:assert/strict";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { after, test } from "node:test";
import { BadServerPath, createEnvironment, locateServer, prune } from "../src/install/environments";
import { findPython } from "../src/install/programs";

const root = mkdtempSync(join(tmpdir(), "flower-test-"));
after(() => rmSync(root, { recursive: true }));
const scratch = () => mkdtempSync(join(root, "case-"));
const quiet = () => undefined;

function program(path: string, body = ""): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return path;
}

function environment(home: string, name: string, digest?: string, madeAt = 1): string {
  const folder = join(home, `server-${name}`);
  program(join(folder, "bin/python"));
  const server = program(join(folder, "bin/flower-ls"));
  if (digest) writeFileSync(join(folder, "complete"), digest);
  utimesSync(folder, madeAt, madeAt);
  return server;
}

test("the setting comes first, then the extension's environment, then the PATH, and each lookup is logged", async () => {
  const [home, path] = [scratch(), scratch()];
  const search = { setting: "", home, digest: "new", path };
  const log: string[] = [];
  assert.deepEqual(await locateServer(search, (line) => log.push(line)), {});
  assert.match(log.join("\n"), /flower\.serverPath.*\n.*own environment.*\n.*on the PATH/);

  const onPath = program(join(path, "flower-ls"));
  environment(home, "unfinished");
  assert.deepEqual(await locateServer(search, quiet), { program: onPath });
  const own = environment(home, "own", "new");
  assert.deepEqual(await locateServer(search, quiet), { program: own });
  assert.deepEqual(await locateServer({ ...search, setting: onPath }, quiet), { program: onPath });
});

test("no relative path supplies the server", async () => {
  const folder = relative(".", dirname(program(join(scratch(), "flower-ls"))));
  const search = { setting: "", home: scratch(), digest: "new", path: folder };
  assert.deepEqual(await locateServer(search, quiet), {});
  await assert.rejects(locateServer({ ...search, setting: join(folder, "flower-ls") }, quiet), BadServerPath);
});

test("an environment of another release, or one whose Python has gone, is outdated", async () => {
  const search = { setting: "", home: scratch(), digest: "new", path: "" };
  const old = environment(search.home, "old", "old");
  assert.deepEqual(await locateServer(search, quiet), { program: old, outdated: true });
  rmSync(join(dirname(environment(search.home, "new", "new", 2)), "python"));
  assert.deepEqual(await locateServer(search, quiet), { program: old, outdated: true });
});

test("pruning keeps the previous environment and one that is being made", async () => {
  const home = scratch();
  const now = 200_000;
  for (const madeAt of [1, 2, 3]) environment(home, `done${madeAt}`, "digest", madeAt);
  environment(home, "abandoned", undefined, 1);
  environment(home, "busy", undefined, now - 60);
  await prune(home, now * 1000);
  assert.deepEqual(readdirSync(home).sort(), ["server-busy", "server-done2", "server-done3"]);
});

test("a Python that is missing, old or without venv is explained, and a suitable one is chosen", async () => {
  const path = scratch();
  const find = (setting = "") => findPython(setting, path, root, quiet);
  await assert.rejects(find(), /none on the PATH/);
  program(join(path, "python"), "exit 9");
  const old = program(join(path, "python3"), "echo python 3 9 venv");
  await assert.rejects(find(), /python3 is Python 3\.9\./);
  program(join(path, "python3.12"), "echo python 3 12 bare");
  await assert.rejects(find(), /apt install python3\.12-venv/);
  const fit = program(join(path, "python3.11"), "echo python 3 11 venv");
  assert.equal(await find(), fit);
  await assert.rejects(find(old), /is Python 3\.9/);
  await assert.rejects(find("python3"), /flower\.pythonPath is “python3”/);
});

test("pip is given the wheel's path and no name, and its failure is quoted and leaves nothing", async () => {
  const [home, tools] = [scratch(), scratch()];
  const pip = program(join(tools, "pip"), `echo "$@" >${tools}/asked; echo "ERROR: no route" >&2; exit 1`);
  const python = program(join(tools, "python"), `mkdir "$4/bin"; cp ${pip} "$4/bin/python"`);
  const running = { cwd: home, signal: new AbortController().signal, output: quiet };
  await assert.rejects(
    createEnvironment(python, { path: "/dist/ours.whl", digest: "d" }, running),
    /ERROR: no route/,
  );
  assert.match(readFileSync(join(tools, "asked"), "utf8"), / install( --\S+)+ \/dist\/ours\.whl\n$/);
  assert.deepEqual(readdirSync(home), []);
});
