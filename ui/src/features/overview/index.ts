import { LayoutDashboard } from "lucide-react";
import type { Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
import { t } from "./strings";

export default {
  pages: [
    {
      id: "overview",
      order: 11,
      Component: deferred(() => import("./OverviewPage"), "OverviewPage"),
      nav: { label: t("title"), hint: t("nav"), icon: LayoutDashboard, place: "more" },
    },
  ],
} satisfies Feature;
