import assert from "node:assert/strict";
import { test } from "node:test";
import { quotation } from "../src/commands/quotation";

const lines = { path: "a.md", language: "markdown", start: { line: 2 }, end: { line: 4, character: 0 } };

test("a selection is quoted with its lines, in a fence that it cannot close", () => {
  assert.equal(quotation({ ...lines, text: "```\r\nx\r\n" }), "\n\na.md:3-4\n````markdown\n```\nx\n````");
});

test("of a cursor and of a long selection only the place is given", () => {
  assert.equal(quotation({ ...lines, text: "", end: { line: 2, character: 0 } }), "\n\na.md:3");
  assert.equal(quotation({ ...lines, text: "x".repeat(9000) }), "\n\na.md:3-4");
});
