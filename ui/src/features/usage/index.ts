import { ChartColumn } from "lucide-react";
import { navigate } from "@/app/navigation";
import type { Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
import { t } from "./strings";

export default {
  pages: [
    {
      id: "usage",
      order: 60,
      Component: deferred(() => import("./UsagePage"), "UsagePage"),
      nav: { label: t("title"), hint: t("nav"), icon: ChartColumn, place: "more" },
    },
  ],
  slashCommands: [
    {
      name: "usage",
      description: t("command"),
      run: ({ session }) => navigate("usage", session?.id),
    },
  ],
} satisfies Feature;
