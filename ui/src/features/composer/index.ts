import { Square, TextCursor } from "lucide-react";
import { isBusy } from "@/api/sessions";
import type { Feature, SlashCommand } from "@/app/registry";
import { common } from "@/lib/strings";
import { MODES, ModePicker } from "./ModePicker";
import { Queue } from "./Queue";
import { focusComposer, stop } from "./send";
import { t } from "./strings";

export default {
  composerControls: [{ id: "mode", order: 10, Component: ModePicker }],
  docks: [{ id: "queue", order: 90, Component: Queue }],
  slashCommands: MODES.map(
    (mode): SlashCommand => ({
      name: mode,
      description: common(`mode-${mode}-hint`),
      run: (target) => target.setOptions({ mode }),
    }),
  ),
  actions: [
    {
      id: "session.stop",
      label: t("stop-hint"),
      icon: Square,
      keys: "escape",
      when: isBusy,
      run: (session) => session && stop(session.id),
    },
    {
      id: "composer.focus",
      label: t("focus"),
      icon: TextCursor,
      keys: "mod+l",
      browserKeys: "alt+l",
      when: Boolean,
      run: focusComposer,
    },
  ],
} satisfies Feature;
