import { Route } from "lucide-react";
import type { Feature } from "@/app/registry";
import { RoleSettings } from "./RoleSettings";
import { t } from "./strings";

export default {
  settings: [{ id: "roles", label: t("title"), icon: Route, order: 21, Component: RoleSettings }],
} satisfies Feature;
