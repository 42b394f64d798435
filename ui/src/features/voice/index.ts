import { Mic } from "lucide-react";
import type { Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
import { t } from "./strings";
import { VoiceButton } from "./VoiceButton";

export default {
  settings: [
    {
      id: "voice",
      label: t("title"),
      icon: Mic,
      order: 36,
      Component: deferred(() => import("./VoiceSettings"), "VoiceSettings"),
    },
  ],
  composerButtons: [{ id: "voice", Component: VoiceButton }],
} satisfies Feature;
