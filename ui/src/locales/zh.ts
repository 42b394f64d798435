export default import.meta.glob<Record<string, string>>("/src/**/locales/zh.json", {
  eager: true,
  import: "default",
});
