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

void i18next.init({
  lng: navigator.language,
  fallbackLng: "en",
  resources: resources(),
  initAsync: false,
  keySeparator: false,
  // React escapes what it shows.
  interpolation: { escapeValue: false },
});

export const language: string = i18next.resolvedLanguage ?? "en";

/** The `t` of one namespace, which takes only the keys of its English file. */
export function translator<Strings>(namespace: string): Translate<Strings> {
  return (key, values) =>
    i18next.t(key, { ns: namespace, count: countOf(values), replace: values });
}

function countOf(values?: Record<string, string | number>): number | undefined {
  return typeof values?.count === "number" ? values.count : undefined;
}
