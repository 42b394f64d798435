import { expect, test } from "vitest";
import { LANGUAGES } from "./i18n";
import { common } from "./strings";

type Strings = Record<string, string>;

const FILES = import.meta.glob<Strings>("/src/**/locales/*.json", {
  eager: true,
  import: "default",
});
const COMPONENTS = import.meta.glob<string>(["/src/**/*.tsx", "!**/*.test.tsx"], {
  eager: true,
  query: "?raw",
  import: "default",
});

/** Each key with its placeholders, and with only those plural forms that the language has. */
function shapeOf(strings: Strings, language: string): Record<string, string[]> {
  const hasOne = new Intl.PluralRules(language).resolvedOptions().pluralCategories.includes("one");
  return Object.fromEntries(
    Object.entries(strings)
      .filter(([key]) => hasOne || !key.endsWith("_one"))
      .map(([key, text]) => [key, (text.match(/\{\{.*?\}\}/g) ?? []).sort()]),
  );
}

const others = Object.keys(LANGUAGES).filter((language) => language !== "en");
const pairs = Object.keys(FILES)
  .filter((path) => path.endsWith("/en.json"))
  .flatMap((path) =>
    others.map((language) => [path.replace("en.json", `${language}.json`), path, language]),
  );

test.each(pairs)("%s has the keys and placeholders of the English", (path, english, language) => {
  expect(shapeOf(FILES[path] ?? {}, language)).toEqual(shapeOf(FILES[english] ?? {}, language));
});

test("no component holds words of its own", () => {
  const between = /(?<=[\w"}]>)\s*[A-Za-z][\w\s,.'’…?]*(?=<\/)/g;
  const labels = /(?<= (?:aria-label|label|title|description|hint|alt)=)"[^"]+"/g;
  const found = Object.entries(COMPONENTS).flatMap(([path, source]) =>
    [...source.matchAll(between), ...source.matchAll(labels)].map(
      ([words]) => `${path}: ${words.trim()}`,
    ),
  );
  expect(Object.keys(COMPONENTS).length).toBeGreaterThan(100);
  expect(found).toEqual([]);
});

test("a string takes its plural form, and what fills it stays as it is", () => {
  expect([1, 1200].map((count) => common("paste", { count }))).toEqual([
    "Pasted text, 1 line",
    "Pasted text, 1,200 lines",
  ]);
  expect(common("moreFor", { name: "{{name}} $& <b>" })).toContain("{{name}} $& <b>");
});
