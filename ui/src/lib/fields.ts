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

/** Reads a number as a person writes it, or throws an error that says how to. */
export function parseNumber(text: string, least = 0, decimal = false): number {
  const digits = text.replace(/[\s_$]|,(?=\d{3}\b)/g, "");
  const pattern = decimal ? /^\d*\.?\d+$/ : /^\d+$/;
  if (pattern.test(digits) && Number(digits) >= least) return Number(digits);
  throw new Error(common(decimal ? "badNumber" : "badWholeNumber", { text, least }));
}

/** The same, where an empty field means none. */
export function optionalNumber(text: string, least = 0, decimal = false): number | null {
  return text.trim() ? parseNumber(text, least, decimal) : null;
}
