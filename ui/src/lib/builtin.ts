import { language, windowMessages } from "./i18n";

// The boards, agents and templates that come with Tiller are files that a person may copy and change, so their
// words are data. Each is looked up by its name, and translated only while it still has the words that it came with.

const inEnglish = windowMessages("builtin", "en");
const translated = windowMessages("builtin", language);

function translateUnchanged(id: string, words: string): string {
  return (inEnglish(id) === words && translated(id)) || words;
}

export function columnName(name: string): string {
  return translateUnchanged(`builtin-column-${name.toLowerCase()}`, name);
}

export function descriptionOf(
  kind: "board" | "agent" | "template",
  { name = "", description = "" }: { name?: string; description?: string },
): string {
  return translateUnchanged(`builtin-${kind}-${name}`, description);
}
