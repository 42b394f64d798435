import { Stethoscope } from "lucide-react";
import { navigate } from "@/app/navigation";
import type { Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
import { t } from "./strings";

export default {
  settings: [
    {
      id: "diagnostics",
      label: t("title"),
      icon: Stethoscope,
      order: 90,
      Component: deferred(() => import("./Diagnostics"), "Diagnostics"),
    },
  ],
  slashCommands: [
    { name: "doctor", description: t("hint"), run: () => navigate("settings", "diagnostics") },
  ],
} satisfies Feature;
