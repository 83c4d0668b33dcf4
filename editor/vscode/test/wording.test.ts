/** Amounts, and text that must not become a link. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { dollars, inert } from "../src/model/wording";

test("only nothing reads as $0.00", () => {
  assert.deepEqual([0, 1e-9, 0.0123, 0.1, 1234.5].map(dollars), [
    "$0.00",
    "$0.0001",
    "$0.0123",
    "$0.10",
    "$1,234.50",
  ]);
});

test("a link in a notification stays text", () => {
  assert.equal(inert("[Go](command:flower.stop)"), "[Go] (command:flower.stop)");
});
