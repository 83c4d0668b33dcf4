/** Checks package.json against the source, and both against their translations. */

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";

const text = (path: string) => readFileSync(path, "utf8");
const strings = (path: string): Record<string, string> => JSON.parse(text(path));
const captured = (within: string, pattern: RegExp) =>
  [...within.matchAll(pattern)].map(([, found]) => found as string);
const without = (these: string[], those: string[]) =>
  [...new Set(these)].filter((one) => !those.includes(one));

const manifest = JSON.parse(text("package.json"));
const source = readdirSync("src", { recursive: true, encoding: "utf8" })
  .filter((path) => /\.tsx?$/.test(path))
  .map((path) => text(`src/${path}`))
  .join("\n");
const translations = readdirSync("translations").flatMap((name) =>
  Object.entries(strings(`translations/${name}`)),
);

test("every string in the source is translated, and nothing else is", () => {
  const used = captured(source, /\bt\(\s*("(?:[^"\\]|\\.)*")/g).map((literal) => JSON.parse(literal));
  const translated = translations.map(([english]) => english);
  assert.ok(used.includes("Start Task"));
  assert.deepEqual(without(used, translated), []);
  assert.deepEqual(without(translated, used), []);
  assert.deepEqual(captured(source, /\b(t\(\s*[^\s"].*)/g), [], "t takes a literal in double quotes");
});

test("a string has one translation, with the same places to fill", () => {
  const merged = Object.fromEntries(translations);
  const places = (words: string) => [...new Set(captured(words, /(\{\w+\})/g))].sort();
  for (const [english, chinese] of translations) {
    assert.equal(chinese, merged[english], english);
    assert.deepEqual(places(chinese), places(english), english);
  }
});

test("every string in package.json is translated, with the same links", () => {
  const [english, chinese] = [strings("package.nls.json"), strings("package.nls.zh-cn.json")];
  const keys = captured(text("package.json"), /"%([\w.]+)%"/g);
  assert.deepEqual([...new Set(keys)].sort(), Object.keys(english).sort());
  assert.deepEqual(Object.keys(chinese).sort(), Object.keys(english).sort());
  for (const key of keys) {
    assert.match(chinese[key] ?? "", /\p{Script=Han}/u, key);
    assert.deepEqual(
      captured(chinese[key] ?? "", /\((command:.*?)\)/g),
      captured(english[key] ?? "", /\((command:.*?)\)/g),
    );
  }
  const shown = /"(?:title|name|label|contents|altText|description|markdownDescription)": "([^%].*)"/g;
  assert.deepEqual(without(captured(text("package.json"), shown), ["Flower", "flower-ls"]), []);
});

test("every command that is offered is in the table, and every picture exists", () => {
  const table = text("src/commands/register.ts").match(/const COMMANDS.*?\n};/s)?.[0] ?? "";
  const offered = captured(
    text("package.json") + text("package.nls.json"),
    /command(?:": "|:)flower\.(\w+)/g,
  );
  assert.deepEqual(without(offered, captured(table, /^ {2}(\w+)[:,]/gm)), []);
  assert.deepEqual(
    captured(text("package.json"), /"(media\/.*?)"/g).filter((path) => !existsSync(path)),
    [],
  );
});

test("a workspace can set nothing that picks a program, spends more or asks less", () => {
  const settings = Object.entries<{ scope: string }>(manifest.contributes.configuration.properties);
  const open = settings.filter(({ 1: { scope } }) => scope !== "machine" && scope !== "application");
  assert.deepEqual(open.map(([name]) => name).sort(), ["flower.model", "flower.rounds"]);
});
