import { expect, test } from "vitest";
import type { Text, TextArgument } from "@/api/generated";
import { formatter } from "./fluent";
import { english, formatText } from "./localize";

const chinese = formatter("zh", [
  "reach = 智能体想要访问 { $host }。\ndatabase = 数据库\nfailed = 失败：{ $cause }\ncomma = 、",
]);

function message(id: string, words: string, args: Record<string, TextArgument> = {}): Text {
  return { $english: words, id, args };
}

const database = message("database", "database");

test.each<[string, Text, string]>([
  ["a stored string", "The agent wants to reach database.", "The agent wants to reach database."],
  ["a name", message("reach", "", { host: "database" }), "智能体想要访问 database。"],
  ["a message in a message", message("failed", "", { cause: database }), "失败：数据库"],
  ["a port", message("reach", "", { host: 8080 }), "智能体想要访问 8080。"],
  ["Fluent's own signs", message("failed", "", { cause: "{ $host } $&" }), "失败：{ $host } $&"],
  ["an id that has gone", message("gone", "Old words."), "Old words."],
  ["an argument that was renamed", message("reach", "Old words.", { name: "a" }), "Old words."],
  [
    "a list",
    { $english: "", separator: message("comma", ", "), parts: [database, "database"] },
    "数据库、database",
  ],
])("%s", (_, text, shown) => {
  expect(formatText(text, chinese)).toBe(shown);
});

test("a model gets the English", () => {
  expect([database, "as it is"].map(english)).toEqual(["database", "as it is"]);
});

test("the Chinese chunk has every message that the engine can send, and none of the command's", async () => {
  const format = formatter("zh", Object.values((await import("./chinese")).engineFiles));
  const files = import.meta.glob<string>(
    ["../../../locales/en/*.ftl", "!../../../locales/en/{cli,desktop}.ftl"],
    { eager: true, query: "?raw", import: "default" },
  );
  const catalog = Object.values(files).join("\n");
  const values = Object.fromEntries((catalog.match(/(?<=\$)\w+/g) ?? []).map((name) => [name, 1]));
  const ids = catalog.match(/^[\w-]+(?= =)/gm) ?? [];
  expect(ids).toContain("separator-list");
  expect(ids.filter((id) => format(id, values) === undefined)).toEqual([]);
  expect(format("tiller-run")).toBeUndefined();
});
