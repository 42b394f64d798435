import { Mic } from "lucide-react";
import type { Feature } from "@/app/registry";
import { t } from "./strings";
import { VoiceButton } from "./VoiceButton";
import { VoiceSettings } from "./VoiceSettings";

export default {
  settings: [{ id: "voice", label: t("title"), icon: Mic, order: 36, Component: VoiceSettings }],
  composerButtons: [{ id: "voice", Component: VoiceButton }],
} satisfies Feature;
