/** Tests that restarts are bounded, happen one at a time, and happen only when needed. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settled } from "node:timers/promises";
import { RESTARTS, Reconnector } from "../src/server/reconnector";

function reconnecting() {
  const world = { program: "one", lose: () => {}, restoreTasks: async () => {}, story: [] as string[] };
  const link = new Reconnector({
    invocation: async () => ({ program: world.program, args: [], settings: {} }),
    open: async (invocation, lost) => {
      world.lose = lost;
      world.story.push(`open ${invocation.program}`);
      return { invocation, close: async () => void world.story.push("close") };
    },
    restoreTasks: async () => {
      await link.connection();
      world.story.push("revive");
      await world.restoreTasks();
    },
    failed: (error) => world.story.push(String(error)),
    connected() {},
    disconnected() {},
    log() {},
  });
  return { link, world };
}

test("a server that dies at every resume is restarted a few times, and then only by the user", async () => {
  const { link, world } = reconnecting();
  world.restoreTasks = async () => {
    world.lose();
    throw new Error("The connection has gone.");
  };
  await link.connection();
  world.lose();
  await settled();
  assert.deepEqual(world.story.slice(1, -1), Array(RESTARTS).fill(["open one", "revive"]).flat());
  assert.match(world.story.at(-1) ?? "", /keeps exiting/);
  await assert.rejects(link.connection(), /keeps exiting/);
  link.resetRestarts();
  await link.connection();
  assert.equal(world.story.at(-1), "open one");
});

test("a resume that is refused is reported, not repeated", async () => {
  const { link, world } = reconnecting();
  world.restoreTasks = () => Promise.reject(new Error("No credential."));
  await link.connection();
  world.lose();
  await settled();
  assert.deepEqual(world.story, ["open one", "open one", "revive", "Error: No credential."]);
});

test("renewing starts no server, and restarts one once, if it is outdated", async () => {
  const { link, world } = reconnecting();
  await link.renew();
  await link.connection();
  await link.renew();
  world.program = "two";
  await Promise.all([link.renew(), link.renew()]);
  assert.deepEqual(world.story, ["open one", "close", "open two", "revive"]);
});

test("a closed folder gets no server", async () => {
  const { link, world } = reconnecting();
  await link.connection();
  world.lose();
  await link.close();
  await settled();
  await assert.rejects(link.connection(), /closed/);
  assert.deepEqual(world.story, ["open one"]);
});
