import { ChartNoAxesGantt } from "lucide-react";
import { showPanel } from "@/app/layout";
import type { Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
import { t } from "./strings";

const show = (): void => showPanel("trajectory");

export default {
  panels: [
    {
      id: "trajectory",
      label: t("title"),
      order: 30,
      Component: deferred(() => import("./TrajectoryPanel"), "TrajectoryPanel"),
    },
  ],
  actions: [
    { id: "trajectory.show", label: t("show"), icon: ChartNoAxesGantt, when: Boolean, run: show },
  ],
  slashCommands: [
    {
      name: "trajectory",
      description: t("show"),
      when: ({ session }) => Boolean(session),
      run: show,
    },
  ],
} satisfies Feature;
