import { ChartColumn } from "lucide-react";
import { navigate } from "@/app/navigation";
import type { Feature } from "@/app/registry";
import { t } from "./strings";
import { UsagePage } from "./UsagePage";

export default {
  pages: [
    {
      id: "usage",
      order: 60,
      Component: UsagePage,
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
