import { PanelLeft } from "lucide-react";
import { toggleSidebar } from "@/app/layout";
import type { Feature } from "@/app/registry";
import { t } from "./strings";

export default {
  actions: [
    {
      id: "sidebar.toggle",
      label: t("toggle"),
      icon: PanelLeft,
      keys: "mod+b",
      run: toggleSidebar,
    },
  ],
} satisfies Feature;
