/** The Chinese catalog, in a chunk that only its readers load. Each file's text, by its path. */
export const engine = import.meta.glob<string>(
  ["../../../locales/zh/*.ftl", "!**/{cli,desktop,help}.ftl"],
  { eager: true, query: "?raw", import: "default" },
);
