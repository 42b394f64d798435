import { Globe, Wrench } from "lucide-react";
import { expect, test } from "vitest";
import type { ToolProps } from "@/app/registry";
import { describePlainly, iconOf } from "./plainView";

const objectOf = (input: ToolProps["input"]): string =>
  describePlainly({ tool: "weather", input }).object;

test("a tool with no view shows its name, its first text and its kind's icon", () => {
  expect(objectOf({ days: 3, city: "Oslo" })).toBe("weather Oslo");
  expect(objectOf({})).toBe("weather");
  expect([iconOf("fetch"), iconOf(undefined)]).toEqual([Globe, Wrench]);
});
