import { expect, test } from "vitest";
import { parseNumber } from "./fields";

const amount = (text: string): number => parseNumber(text, 0, true);

test("an amount is read as people write it", () => {
  const texts = ["0.5", "$ 2.50", ".5", "1500", "1,500.25", "1,500,000", "1 500", "２．５", "3$"];
  expect(texts.map(amount)).toEqual([0.5, 2.5, 0.5, 1500, 1500.25, 1_500_000, 1500, 2.5, 3]);
  expect(["200,000", "200_000"].map((text) => parseNumber(text))).toEqual([200_000, 200_000]);
});

test("a comma that could be a decimal one is ambiguous", () => {
  for (const text of ["0,500", "1,500", "2,5", "$0,500", ",500", "0，500"]) {
    expect(() => amount(text), text).toThrow(/ambiguous/);
  }
  expect(() => amount("0,500")).toThrow("Write 0.5 or 500.");
  expect(() => parseNumber("0,500")).toThrow(/ambiguous/);
});

test("nothing else is taken for a number", () => {
  for (const text of ["", "1 5", "0 500", "1$5", "1.500,00", "0,500.00", "1e3", "-1", "5k"]) {
    expect(() => amount(text), text).toThrow(/not a number/);
  }
  expect(() => parseNumber("1.000")).toThrow(/whole number/);
});
