import { language } from "@/lib/i18n";
import { type Catalog, translatorOf } from "./translate";

const CATALOGS = import.meta.glob<Catalog>("./*.json", { import: "default" });

let translate = (text: string): string => text;

/** The engine speaks English. Any other language has a catalog, which only its readers load. */
export async function loadCatalog(): Promise<void> {
  const catalog = await CATALOGS[`./${language}.json`]?.();
  if (catalog) translate = translatorOf(catalog);
}

/** A message of the engine, in the person's language. */
export function fromEngine(text: string): string {
  return translate(text);
}
