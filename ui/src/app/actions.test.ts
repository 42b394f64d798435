import { expect, test } from "vitest";
import { matchesKeys } from "@/lib/keys";
import { allActions } from "./actions";
import { contributions, type Feature, install } from "./registry";

const features = import.meta.glob<Feature>("../features/*/index.{ts,tsx}", {
  eager: true,
  import: "default",
});
install(Object.values(features));

function repeated(names: (string | undefined)[]): unknown[] {
  return names.filter((name, index) => name && names.indexOf(name) !== index);
}

test("no two features claim the same name or keys", () => {
  const actions = allActions();
  expect(repeated(actions.map(({ id }) => id))).toEqual([]);
  expect(repeated(actions.map(({ keys }) => keys))).toEqual([]);
  expect(repeated(actions.map(({ keys, browserKeys }) => browserKeys ?? keys))).toEqual([]);
  expect(repeated(contributions("slashCommands").map(({ name }) => name))).toEqual([]);
  for (const kind of ["pages", "panels", "settings"] as const) {
    expect(repeated(contributions(kind).map(({ id }) => id))).toEqual([]);
  }
});

test.each([
  ["mod+k", { key: "k", ctrlKey: true }, true],
  ["mod+k", { key: "л", code: "KeyK", ctrlKey: true }, true],
  ["mod+k", { key: "K", ctrlKey: true, shiftKey: true }, false],
  ["mod+/", { key: "/", ctrlKey: true, shiftKey: true }, true],
  ["escape", { key: "Escape", altKey: true }, false],
])("%s and %j match: %s", (keys, init, matches) => {
  expect(matchesKeys(new KeyboardEvent("keydown", init), keys)).toBe(matches);
});
