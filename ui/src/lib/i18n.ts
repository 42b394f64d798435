import i18next, { type Resource, type ResourceKey } from "i18next";

type Singular<Key> = Key extends `${infer Stem}_${"one" | "other"}` ? Stem : Key;

export type Translate<Strings> = (
  key: Singular<keyof Strings & string>,
  values?: Record<string, string | number>,
) => string;

/** Each `NAME/locales/LANGUAGE.json` is the namespace NAME. The shared strings are `common`. */
function resources(): Resource {
  const files = import.meta.glob<ResourceKey>("/src/**/locales/*.json", {
    eager: true,
    import: "default",
  });
  const languages: Resource = {};
  for (const [path, strings] of Object.entries(files)) {
    const [owner = "", , file = ""] = path.split("/").slice(-3);
    const language = file.replace(".json", "");
    languages[language] = { ...languages[language], [owner === "src" ? "common" : owner]: strings };
  }
  return languages;
}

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

void i18next.init({
  lng: language,
  fallbackLng: "en",
  resources: resources(),
  initAsync: false,
  keySeparator: false,
  // React escapes what it shows.
  interpolation: { escapeValue: false },
});

/** The `t` of one namespace, which takes only the keys of its English file. */
export function translator<Strings>(namespace: string): Translate<Strings> {
  return (key, values) =>
    i18next.t(key, { ns: namespace, count: countOf(values), replace: values });
}

function countOf(values?: Record<string, string | number>): number | undefined {
  return typeof values?.count === "number" ? values.count : undefined;
}
