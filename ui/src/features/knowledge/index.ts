import { BookOpen, Brain } from "lucide-react";
import { act, call } from "@/api/client";
import { navigate } from "@/app/navigation";
import { type Completion, eventRow, type Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
import { toast } from "@/components/Toasts";
import { bestMatches } from "@/lib/fuzzy";
import { Given } from "./Given";
import { t } from "./strings";

async function notes(workspace: string, query: string): Promise<Completion[]> {
  const [{ entries }, hits] = await Promise.all([
    call("knowledge/list", { workspace }),
    call("knowledge/search", { workspace, query }),
  ]);
  const named = bestMatches(entries, query, ({ title, path }) => `${title} ${path}`).slice(0, 10);
  const usable = [...named, ...hits].filter(({ status }) => status !== "deprecated");
  return [...new Map(usable.map((file) => [file.path, file.title]))].map(([path, title]) => ({
    label: title,
    detail: path,
    text: /\s/.test(path) ? `#"${path}" ` : `#${path} `,
  }));
}

async function templates(workspace: string, query: string): Promise<Completion[]> {
  const all = await call("knowledge/commands", { workspace });
  return bestMatches(all, query, ({ name }) => name).map(({ name, hint, description }) => ({
    label: `/${name}`,
    detail: [description, hint].filter(Boolean).join(" · "),
    text: `/${name} `,
  }));
}

export default {
  pages: [
    {
      id: "knowledge",
      order: 15,
      Component: deferred(() => import("./KnowledgePage"), "KnowledgePage"),
      nav: { label: t("title"), hint: t("nav"), icon: BookOpen, place: "more" },
    },
  ],
  settings: [
    {
      id: "knowledge",
      label: t("title"),
      icon: BookOpen,
      order: 35,
      Component: deferred(() => import("./KnowledgeSettings"), "KnowledgeSettings"),
    },
  ],
  eventRows: [eventRow("knowledge_given", Given)],
  completers: [
    // `#12` is an issue's number.
    {
      sign: "#",
      complete: async (workspace, query) => (/^[\d#]/.test(query) ? [] : notes(workspace, query)),
    },
    { sign: "/", complete: templates },
  ],
  slashCommands: [
    {
      name: "remember",
      argument: t("remember-argument"),
      description: t("remember"),
      run: async ({ workspace }, content) => {
        if (await act("memory/save", { workspace, draft: { content } })) toast(t("remember-done"));
      },
    },
    {
      name: "knowledge",
      description: t("browse"),
      run: ({ workspace }) => navigate("knowledge", workspace),
    },
  ],
  toolViews: [
    {
      tool: "knowledge",
      icon: BookOpen,
      describe: ({ input }) =>
        input.load
          ? { verb: t("tool-loaded"), object: String(input.load) }
          : { verb: t("tool-searched"), object: String(input.query ?? "") },
    },
    {
      tool: "remember",
      icon: Brain,
      describe: ({ input }) => ({ verb: t("tool-remember"), object: String(input.content ?? "") }),
    },
  ],
} satisfies Feature;
