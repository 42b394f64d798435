// The Chinese catalog, in a chunk that only its readers load. Each file's text, by its path.

export const windowFiles = import.meta.glob<string>("../../../locales/zh/window/*.ftl", {
  eager: true,
  query: "?raw",
  import: "default",
});

export const engineFiles = import.meta.glob<string>(
  ["../../../locales/zh/*.ftl", "!../../../locales/zh/{cli,desktop,help}.ftl"],
  { eager: true, query: "?raw", import: "default" },
);
