import { expect, test } from "vitest";
import { holesOf } from "./translate";
import catalog from "./zh.json";

const SOURCES = import.meta.glob<string>("../../../crates/*/src/**/*.rs", {
  eager: true,
  query: "?raw",
  import: "default",
});

/** The boards, agents and templates that come with Tiller. */
const SHIPPED = import.meta.glob<string>(
  "../../../crates/orchestration/{boards.yaml,agents/*.md,templates/*.md}",
  { eager: true, query: "?raw", import: "default" },
);
const shipped = Object.values(SHIPPED).flatMap(
  (text) => text.match(/(?<=^ *description: ).*|(?<=name: )[A-Z]\w+/gm) ?? [],
);

/** Code that speaks only to models, to other programs or on the command line. */
const UNSEEN = [
  "(cli|xtask)/",
  "agent/(compact|instructions|recover|schema|state|turn/(calls|repeats))",
  "connectors/(lsp|mcp/serve|openapi/request|web)",
  "knowledge/(graphify|index|materials)",
  "orchestration/(definition/dcp|ledger|script|tasks/leases)",
  "protocol/(operations|typescript)",
  "providers/(exchange|wire)",
  "sandbox/(bin|denial|proxy|seatbelt|unix/helper)",
  "service/(bots/builder|chat|children/delegate|headless|history/markdown|http|key_file|overview)",
  "service/(connectors/(editor|language|offer|remote|schema|web)|knowledge/(aide|brief|tool))",
  "service/(logging|memory/(distill|tool)|scripts)",
  "tools/(?!gate)",
].map((start) => new RegExp(`^${start}`));

const TOKEN = /\/\/.*|r(#*)"[\s\S]*?"\1|'(?:\\.|[^'\\])'|"((?:\\[\s\S]|[^"\\])*)"/g;
const SENTENCE = /^[A-Z`{].* [a-z].*\S[.?]$/s;

function literalsOf(source: string): string[] {
  const [code = ""] = source.split(/#\[cfg\(test\)\]\nmod \w+ \{/);
  return [...code.matchAll(TOKEN)].map(([, , literal = ""]) =>
    literal
      .replace(/\\\n\s*/g, "")
      .replace(/\\(.)/g, (_, sign: string) => (sign === "n" ? "\n" : sign))
      .trim(),
  );
}

const files = Object.entries(SOURCES).map(([path, source]) => ({
  name: path.replace(/.*\/crates\/(\w+)\/src/, "$1"),
  literals: literalsOf(source),
}));

test("every sentence that a person may read is in engine/zh.json, translated or null", () => {
  const seen = files.filter(({ name }) => !UNSEEN.some((start) => start.test(name)));
  const sentences = seen.flatMap(({ literals }) => literals.filter((it) => SENTENCE.test(it)));
  expect(sentences.length).toBeGreaterThan(300);
  expect(
    [...new Set([...sentences, ...shipped])].filter((sentence) => !(sentence in catalog)),
  ).toEqual([]);
});

test("engine/zh.json holds nothing that the engine no longer says", () => {
  const said = new Set([...files.flatMap(({ literals }) => literals), ...shipped]);
  expect(Object.keys(catalog).filter((original) => !said.has(original))).toEqual([]);
});

test("a translation has no hole that its original lacks, and keeps every named one", () => {
  const named = (holes: string[]) => holes.filter((name) => !name.startsWith("#"));
  const differing = Object.entries(catalog).filter(([original, translation]) => {
    const [given, used] = [holesOf(original), holesOf(translation ?? original)];
    return used.some((it) => !given.includes(it)) || named(given).some((it) => !used.includes(it));
  });
  expect(differing).toEqual([]);
});
