import { Route } from "lucide-react";
import type { Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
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
} satisfies Feature;
