import { FileDiff } from "lucide-react";
import { showPanel } from "@/app/layout";
import type { Feature } from "@/app/registry";
import { ChangesPanel } from "./ChangesPanel";
import { t } from "./strings";

const show = (): void => showPanel("changes");

export default {
  panels: [{ id: "changes", label: t("title"), order: 10, Component: ChangesPanel }],
  actions: [{ id: "changes.show", label: t("show"), icon: FileDiff, when: Boolean, run: show }],
  slashCommands: [
    { name: "changes", description: t("show"), when: ({ session }) => Boolean(session), run: show },
  ],
} satisfies Feature;
