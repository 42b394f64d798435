import type { Text } from "@/api/generated";
import type { Format } from "./fluent";
import { engineMessages } from "./i18n";

/** A message that the catalog no longer has, or has with other arguments, stays English. */
export function formatText(text: Text, format: Format): string {
  if (typeof text === "string") return text;
  if ("parts" in text) {
    const parts = text.parts.map((part) => formatText(part, format));
    return parts.join(formatText(text.separator, format));
  }
  const values = Object.entries(text.args).map(([name, value]) => [
    name,
    typeof value === "number" ? value : formatText(value, format),
  ]);
  return format(text.id, Object.fromEntries(values)) ?? text.$english;
}

/** The engine's words in the person's language. A plain string is never translated. */
export function localize(text: Text): string {
  return formatText(text, engineMessages);
}

/** The engine's words as a model gets them. */
export function english(text: Text): string {
  return typeof text === "string" ? text : text.$english;
}
