import { Blocks } from "lucide-react";
import { call } from "@/api/client";
import type { ModuleInfo } from "@/api/generated";
import { navigate } from "@/app/navigation";
import type { ComposerTarget, Feature } from "@/app/registry";
import { deferred, deferredAction } from "@/components/deferred";
import { toastError } from "@/components/Toasts";
import { bestMatches } from "@/lib/fuzzy";
import { t } from "./strings";

const openModule = deferredAction(() => import("./RunDialog"), "openModule");

async function offered(workspace: string): Promise<ModuleInfo[]> {
  const { modules } = await call("module/list", { workspace });
  return modules.filter((module) => module.user_invocable);
}

async function run(
  { workspace, session, options }: ComposerTarget,
  argument: string,
): Promise<void> {
  const [, name, text] = /^(\S+)\s*(.*)$/s.exec(argument) ?? [];
  if (!name) return navigate("modules", workspace);
  const module = (await offered(workspace)).find((each) => each.name === name);
  if (!module) throw new Error(t("unknown", { name }));
  openModule({ workspace, module, text, model: session?.model ?? options.model });
}

export default {
  pages: [
    {
      id: "modules",
      order: 16,
      Component: deferred(() => import("./ModulesPage"), "ModulesPage"),
      nav: { label: t("title"), hint: t("nav"), icon: Blocks, place: "more" },
    },
  ],
  slashCommands: [
    {
      name: "module",
      argument: t("argument"),
      description: t("command"),
      run: (target, argument) => run(target, argument).catch(toastError),
    },
  ],
  completers: [
    {
      sign: "/",
      complete: async (workspace, query) =>
        bestMatches(await offered(workspace), query, ({ name }) => name).map(
          ({ name, responsibility }) => ({
            label: `/${name}`,
            detail: responsibility,
            text: `/module ${name} `,
          }),
        ),
    },
  ],
  toolViews: [
    {
      tool: "module",
      icon: Blocks,
      describe: ({ input }) => ({ verb: t("tool"), object: String(input.name ?? "") }),
    },
  ],
} satisfies Feature;
