import { expect, test } from "vitest";
import { triggerAt } from "./suggestions";

test.each([
  ["@|", { sign: "@", start: 0, query: "" }],
  ["Look at\n@src/ma| please", { sign: "@", start: 8, query: "src/ma" }],
  ["/pl|", { sign: "/", start: 0, query: "pl" }],
  ["write to me@example.com|", undefined],
  ["look in /usr|", undefined],
  ["@done |", undefined],
])("with the caret in %j the menu is %j", (marked, trigger) => {
  expect(triggerAt(marked.replace("|", ""), marked.indexOf("|"))).toEqual(trigger);
});
