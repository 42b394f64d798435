import { formatter } from "./fluent";
import { once } from "./once";

type Singular<Key> = Key extends `${infer Stem}_${"one" | "other"}` ? Stem : Key;

export type Translate<Strings> = (
  key: Singular<keyof Strings & string>,
  values?: Record<string, string | number>,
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

/** Each file's strings, by its path. Only those who read another language load it. */
const FILES: Record<string, Record<string, string>> = {
  ...import.meta.glob("/src/**/locales/en.json", { eager: true, import: "default" }),
  ...(language === "zh" && (await import("@/locales/zh")).default),
};

const chinese = language === "zh" ? await import("./chinese") : undefined;

/** The engine's messages carry their English, which therefore needs no file. */
export const engineMessages = formatter(language, Object.values(chinese?.engine ?? {}));

const HOLE = /\{\{(\w+)(, number)?\}\}/g;
const numbers = once(() => new Intl.NumberFormat(language));
const plurals = once(() => new Intl.PluralRules(language));

/**
 * The `t` of a feature, or of the shared strings, which takes only the keys of its English file.
 * The files are in i18next's format.
 */
export function translator<Strings>(feature: string): Translate<Strings> {
  const folder = feature === "common" ? "/src" : `/src/features/${feature}`;
  const strings = FILES[`${folder}/locales/${language}.json`] ?? {};
  return (key, values) => {
    const count = values?.count;
    const form = typeof count === "number" && `${key}_other` in strings && plurals().select(count);
    const text = strings[form ? `${key}_${form}` : key] ?? key;
    if (!values) return text;
    return text.replace(HOLE, (hole, name: string, isNumber?: string) => {
      const value = values[name] ?? hole;
      return isNumber && typeof value === "number" ? numbers().format(value) : String(value);
    });
  };
}
