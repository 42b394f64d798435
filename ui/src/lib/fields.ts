import { useState } from "react";
import { common } from "./strings";

type TextKey<Values> = {
  [Key in keyof Values]: string extends Values[Key] ? Key : never;
}[keyof Values];

export type Fields<Values> = {
  values: Values;
  set(changes: Partial<Values>): void;
  /** The props of an `Input` or a `TextArea`. */
  bind(name: TextKey<Values>): {
    value: string;
    onChange(event: { target: { value: string } }): void;
  };
};

/** What a form holds while it is filled in. */
export function useFields<Values extends object>(initial: Values): Fields<Values> {
  const [values, setValues] = useState(initial);
  const set = (changes: Partial<Values>): void => setValues((now) => ({ ...now, ...changes }));
  return {
    values,
    set,
    bind: (name) => ({
      value: String(values[name]),
      onChange: ({ target }) => set({ [name]: target.value } as Partial<Values>),
    }),
  };
}

/** The entries of a field that holds one a line or, with `separator`, several. */
export function entriesOf(text: string, separator: RegExp = /\n/): string[] {
  return text
    .split(separator)
    .map((entry) => entry.trim())
    .filter(Boolean);
}

export const COMMAS = /[,，\n]/;

const PLAIN = /^\d*\.?\d+$/;
const GROUPED = /^[1-9]\d{0,2}(?:[,\s_]\d{3})+(?:\.\d+)?$/;
const ONE_COMMA = /^\d*,\d+$/;

/**
 * The number in a text, or NaN. Much of the world writes a decimal comma, so one comma that could
 * be that is an error.
 */
export function readNumber(text: string, decimal: boolean): number {
  const digits = text
    .normalize("NFKC")
    .trim()
    .replace(/^\$\s*|\s*\$$/, "");
  const isGrouped = GROUPED.test(digits);
  if (ONE_COMMA.test(digits) && (decimal || !isGrouped)) {
    const [point, whole] = [digits.replace(",", "."), digits.replace(",", "")].map(Number);
    const key = decimal ? "ambiguous-number" : "ambiguous-whole-number";
    throw new Error(common(key, { text, point: String(point), whole: String(whole) }));
  }
  return isGrouped || PLAIN.test(digits) ? Number(digits.replace(/[,\s_]/g, "")) : Number.NaN;
}

/** Reads a number as a person writes it, or throws an error that says how to. */
export function parseNumber(text: string, least = 0, decimal = false): number {
  const number = readNumber(text, decimal);
  // As a whole number, `1.000` is more likely a thousand than one.
  const fits = decimal || (Number.isSafeInteger(number) && !text.normalize("NFKC").includes("."));
  if (fits && Number.isFinite(number) && number >= least) return number;
  throw new Error(common(decimal ? "bad-number" : "bad-whole-number", { text, least }));
}

/** The same, where an empty field means none. */
export function optionalNumber(text: string, least = 0, decimal = false): number | null {
  return text.trim() ? parseNumber(text, least, decimal) : null;
}
