import { expect, test } from "vitest";
import { ruleOf, timingOf } from "./schedule";

test.each([
  ["0 * * * *", "hourly"],
  ["5 0 * * *", "daily"],
  ["30 9 * * 1-5", "weekdays"],
  ["0 18 * * 0", "weekly"],
  ["2027-03-28T09:00", "once"],
  ["*/10 9-17 1 * *", "cron"],
])("the rule %s is shown as %s, and comes back unchanged", (rule, rhythm) => {
  const timing = timingOf(rule, "2027-01-01");
  expect(timing.rhythm).toBe(rhythm);
  expect(ruleOf(timing)).toBe(rule);
});

test("a one-off time typed as 9:00 is sent padded", () => {
  const timing = timingOf("2027-03-28T18:00", "2027-01-01");
  expect(ruleOf({ ...timing, time: "9:00" })).toBe("2027-03-28T09:00");
});
