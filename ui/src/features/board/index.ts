import { SquareKanban } from "lucide-react";
import type { Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
import { t } from "./strings";

export default {
  pages: [
    {
      id: "board",
      order: 12,
      Component: deferred(() => import("./BoardPage"), "BoardPage"),
      nav: { label: t("title"), hint: t("nav"), icon: SquareKanban, place: "more" },
    },
  ],
} satisfies Feature;
