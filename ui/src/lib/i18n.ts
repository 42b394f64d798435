import { type Format, formatter, type Values } from "./fluent";
import type { Messages } from "./messages.generated";

/** The values that a message needs. Where the id is one of several, those of them all. */
type Needs<Names> = [Names] extends [never]
  ? [values?: Values]
  : [values: Values & Record<Names & string, string | number>];

/** An id in `locales/en/window/FEATURE.ftl`, without the `FEATURE-` that it starts with. */
export type Key<Feature extends keyof Messages> = keyof Messages[Feature] & string;

export type Translate<Feature extends keyof Messages> = <Id extends Key<Feature>>(
  key: Id,
  ...values: Needs<Messages[Feature][Id]>
) => string;

/** Each in its own name. */
export const LANGUAGES: Record<string, string> = { en: "English", zh: "简体中文" };

/** The setting arrives after the first strings are needed, so the page keeps a copy of it. */
const CHOSEN = "tiller.language";

function languageFor(chosen: string | null): string {
  const wanted = [chosen ?? "", ...navigator.languages].map((tag) => tag.split("-")[0] ?? "");
  return wanted.find((each) => each in LANGUAGES) ?? "en";
}

export const language: string = languageFor(localStorage.getItem(CHOSEN));

/** Takes note of the setting, and loads the page again if it speaks another language. */
export function followLanguage(chosen: string | null): void {
  localStorage.setItem(CHOSEN, chosen ?? "");
  if (languageFor(chosen) !== language) location.reload();
}

const ENGLISH_FILES = import.meta.glob<string>("../../../locales/en/window/*.ftl", {
  eager: true,
  query: "?raw",
  import: "default",
});

const chinese = language === "zh" ? await import("./chinese") : undefined;

const WINDOW_FILES = { ...ENGLISH_FILES, ...chinese?.windowFiles };

/** The engine's messages carry their English, which therefore needs no file. */
export const engineMessages = formatter(language, Object.values(chinese?.engineFiles ?? {}));

/** One file of the window's messages, in English or in the person's language. */
export function windowMessages(feature: keyof Messages, tag: string): Format {
  return formatter(tag, [WINDOW_FILES[`../../../locales/${tag}/window/${feature}.ftl`] ?? ""]);
}

/** The `t` of a feature, or of the shared strings, which takes only the ids of its English file. */
export function translator<Feature extends keyof Messages>(feature: Feature): Translate<Feature> {
  const format = windowMessages(feature, language);
  return (key, ...[values]) => format(`${feature}-${key}`, values) ?? key;
}
