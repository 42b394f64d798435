import { Stethoscope } from "lucide-react";
import { navigate } from "@/app/navigation";
import type { Feature } from "@/app/registry";
import { Diagnostics } from "./Diagnostics";
import { t } from "./strings";

export default {
  settings: [
    { id: "diagnostics", label: t("title"), icon: Stethoscope, order: 90, Component: Diagnostics },
  ],
  slashCommands: [
    { name: "doctor", description: t("hint"), run: () => navigate("settings", "diagnostics") },
  ],
} satisfies Feature;
