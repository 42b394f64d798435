import { readNumber } from "@/lib/fields";
import { t } from "./strings";

export const FREE_TEXT = "$ARGUMENTS";

/** One property of a module's input, as a form shows it. */
export type FormField = {
  name: string;
  required: boolean;
  description?: string;
  control: "text" | "number" | "lines" | "json" | "choice";
  choices: unknown[];
};

export function record(value: unknown): Record<string, unknown> {
  return typeof value === "object" && value ? (value as Record<string, unknown>) : {};
}

function controlOf({ type, items }: Record<string, unknown>): FormField["control"] {
  if (type === "string") return "text";
  if (type === "number" || type === "integer") return "number";
  return type === "array" && record(items).type === "string" ? "lines" : "json";
}

/** Free text comes first. A schema with no properties takes nothing else. */
export function fieldsOf(schema: unknown): FormField[] {
  const { properties, required } = record(schema);
  const entries = Object.entries(record(properties));
  if (entries.length === 0) entries.push([FREE_TEXT, { type: "string" }]);
  return entries
    .map(([name, value]): FormField => {
      const property = record(value);
      const choices = property.type === "boolean" ? [true, false] : property.enum;
      return {
        name,
        required: Array.isArray(required) && required.includes(name),
        description: typeof property.description === "string" ? property.description : undefined,
        control: Array.isArray(choices) ? "choice" : controlOf(property),
        choices: Array.isArray(choices) ? choices : [],
      };
    })
    .sort((a, b) => Number(b.name === FREE_TEXT) - Number(a.name === FREE_TEXT));
}

export function parse(name: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(t("bad-json", { name }));
  }
}

/** What is left empty is left out. The engine holds the rest to the schema. */
export function inputOf(
  fields: FormField[],
  typed: Record<string, string>,
): Record<string, unknown> {
  const filled = fields.flatMap(({ name, control }) => {
    const text = typed[name] ?? "";
    if (!text.trim()) return [];
    if (control === "text") return [[name, text]];
    if (control === "lines") return [[name, text.split("\n").flatMap((line) => line.trim() || [])]];
    const number = control === "number" ? readNumber(text, true) : Number.NaN;
    return [[name, Number.isNaN(number) ? parse(name, text) : number]];
  });
  return Object.fromEntries(filled);
}
