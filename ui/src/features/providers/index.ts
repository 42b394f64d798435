import { Plug } from "lucide-react";
import type { Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
import { ModelPicker } from "./ModelPicker";
import { t } from "./strings";

export default {
  settings: [
    {
      id: "providers",
      label: t("title"),
      icon: Plug,
      order: 20,
      Component: deferred(() => import("./ProviderSettings"), "ProviderSettings"),
    },
  ],
  composerControls: [{ id: "model", order: 20, Component: ModelPicker }],
} satisfies Feature;
