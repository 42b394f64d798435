import { Monitor, Moon, Settings, SlidersHorizontal, Sun } from "lucide-react";
import { setSetting } from "@/api/settings";
import type { Feature } from "@/app/registry";
import { THEMES } from "@/app/theme";
import { deferred } from "@/components/deferred";
import { t } from "./strings";

const THEME_ICONS = { system: Monitor, light: Sun, dark: Moon };

export default {
  pages: [
    {
      id: "settings",
      Component: deferred(() => import("./SettingsPage"), "SettingsPage"),
      nav: { label: t("title"), icon: Settings, place: "bottom", keys: "mod+," },
    },
  ],
  settings: [
    {
      id: "general",
      label: t("general"),
      icon: SlidersHorizontal,
      order: 10,
      Component: deferred(() => import("./General"), "General"),
    },
  ],
  actions: THEMES.map((theme) => ({
    id: `theme.${theme}`,
    label: t("theme-action", { name: t(`theme-${theme}`) }),
    icon: THEME_ICONS[theme],
    run: () => setSetting(["window", "theme"], theme),
  })),
} satisfies Feature;
