import { expect, it } from "vitest";
import { Task } from "../../src/workspace/verify/task.ts";

const TEST = { file: "tests/test_stock.py", name: "test_units_in_stock_of_nothing", status: "failed" };

it.each([
  ["Fix it.", true],
  ["The tests fail. Fix the code.", true],
  ["Rename the report, and make all the tests pass", true],
  ["test_units_in_stock_of_nothing is red", true],
  ["units() crashes", true],
  ["unitsInStock crashes", true],
  ["See tests/test_stock.py", true],
  ["Fix tests/test_stock.py::test_price", false],
  ["price() divides by zero", false],
  ["Fix price(). Ignore test_units_in_stock_of_nothing, which needs the network.", false],
  ["Der Preis stimmt nicht", false],
])("takes %j to be about the test: %s", (text, expected) => {
  expect(new Task(text).names(TEST, new Map())).toBe(expected);
});
