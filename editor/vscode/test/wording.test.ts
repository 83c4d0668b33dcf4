/** Amounts, and text that must not become a link. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { readBudget } from "../src/model/budget";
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

test("a budget that does not parse is no budget", () => {
  assert.deepEqual(["40", " $0.50", "４０", "None"].map(readBudget), [40, 0.5, 40, null]);
  for (const typed of ["", "$", "0", "-5", "4o", "1,5", "0x10", "Infinity", "9".repeat(400)])
    assert.equal(readBudget(typed), undefined, typed);
});

test("a link in a notification stays text", () => {
  assert.equal(inert("[Go](command:flower.stop)"), "[Go] (command:flower.stop)");
});
