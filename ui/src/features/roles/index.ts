import { Route } from "lucide-react";
import type { Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
import { EffortPicker } from "./EffortPicker";
import { t } from "./strings";

export default {
  settings: [
    {
      id: "roles",
      label: t("title"),
      icon: Route,
      order: 21,
      Component: deferred(() => import("./RoleSettings"), "RoleSettings"),
    },
  ],
  composerControls: [{ id: "effort", order: 21, Component: EffortPicker }],
} satisfies Feature;
