import { LayoutDashboard } from "lucide-react";
import { lazy } from "react";
import type { Feature } from "@/app/registry";
import { t } from "./strings";

export default {
  pages: [
    {
      id: "overview",
      order: 11,
      Component: lazy(() => import("./OverviewPage")),
      nav: { label: t("title"), hint: t("nav"), icon: LayoutDashboard, place: "more" },
    },
  ],
} satisfies Feature;
