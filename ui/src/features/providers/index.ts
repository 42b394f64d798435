import { Plug } from "lucide-react";
import type { Feature } from "@/app/registry";
import { ModelPicker } from "./ModelPicker";
import { ProviderSettings } from "./ProviderSettings";
import { t } from "./strings";

export default {
  settings: [
    { id: "providers", label: t("title"), icon: Plug, order: 20, Component: ProviderSettings },
  ],
  composerControls: [{ id: "model", order: 20, Component: ModelPicker }],
} satisfies Feature;
