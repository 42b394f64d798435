import { SquareTerminal } from "lucide-react";
import { showPanel } from "@/app/layout";
import type { Feature } from "@/app/registry";
import { t } from "./strings";
import { TerminalPanel } from "./TerminalPanel";

const show = (): void => showPanel("terminal");

export default {
  panels: [{ id: "terminal", label: t("title"), order: 40, Component: TerminalPanel }],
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
