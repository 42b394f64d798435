import { SquareKanban } from "lucide-react";
import { lazy } from "react";
import type { Feature } from "@/app/registry";
import { t } from "./strings";

export default {
  pages: [
    {
      id: "board",
      order: 12,
      Component: lazy(() => import("./BoardPage")),
      nav: { label: t("title"), hint: t("nav"), icon: SquareKanban, place: "more" },
    },
  ],
} satisfies Feature;
