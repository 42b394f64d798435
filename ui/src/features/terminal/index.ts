import { SquareTerminal } from "lucide-react";
import { showPanel } from "@/app/layout";
import type { Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
import { t } from "./strings";

const show = (): void => showPanel("terminal");

export default {
  panels: [
    {
      id: "terminal",
      label: t("title"),
      order: 40,
      Component: deferred(() => import("./TerminalPanel"), "TerminalPanel"),
    },
  ],
  actions: [
    { id: "terminal.show", label: t("show"), icon: SquareTerminal, when: Boolean, run: show },
  ],
  slashCommands: [
    {
      name: "terminal",
      description: t("show"),
      when: ({ session }) => Boolean(session),
      run: show,
    },
  ],
} satisfies Feature;
