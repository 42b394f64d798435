import { afterEach, expect, test } from "vitest";
import english from "../../../locales/en/window/builtin.ftl?raw";

const SHIPPED = import.meta.glob<string>(
  "../../../crates/*/{boards.yaml,agents/*.md,templates/*.md}",
  { eager: true, query: "?raw", import: "default" },
);

afterEach(() => localStorage.clear());

test("builtin.ftl has exactly the words of the boards, agents and templates that come with Tiller", () => {
  const shipped = Object.entries(SHIPPED).flatMap(([path, file]) => {
    const kind = /(board|agent|template)s(?:\.yaml|\/[^/]*)$/.exec(path)?.[1];
    const descriptions = [...file.matchAll(/name: (\S+)\s+description: (.*)/g)];
    const columns = file.match(/(?<=name: )[A-Z]\w+/g) ?? [];
    return [
      ...descriptions.map(([, name, words]) => `builtin-${kind}-${name} = ${words}`),
      ...columns.map((name) => `builtin-column-${name.toLowerCase()} = ${name}`),
    ];
  });
  expect(new Set(english.trim().split(/\r?\n/))).toEqual(new Set(shipped));
});

test("what a person has changed stays in their words", async () => {
  localStorage.setItem("tiller.language", "zh");
  const { columnName, descriptionOf } = await import("./builtin");
  expect(["Done", "done", "Settings"].map(columnName)).toEqual(["完成", "done", "Settings"]);
  const own = {
    name: "planner",
    description: "Reviews a change with fresh eyes. Changes nothing.",
  };
  expect(descriptionOf("agent", own)).toBe(own.description);
  expect(descriptionOf("agent", { ...own, name: "reviewer" })).toMatch(/\p{Script=Han}/u);
});
