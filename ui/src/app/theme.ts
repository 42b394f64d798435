import { useLayoutEffect } from "react";
import { useOperation } from "@/api/client";
import type { Theme } from "@/api/generated";
import { host } from "@/api/transport";
import { toastError } from "@/components/Toasts";
import { followLanguage } from "@/lib/i18n";
import { useMedia } from "@/lib/media";

export const THEMES: Theme[] = ["system", "light", "dark"];

/** Follows the chosen theme and language or the system's, and shows the window once they are known. */
export function useTheme(): void {
  const settings = useOperation("settings/get", {});
  const systemIsDark = useMedia("(prefers-color-scheme: dark)");
  const chosen = settings.data?.window?.theme ?? "system";
  const dark = chosen === "system" ? systemIsDark : chosen === "dark";
  const known = settings.isFetched;

  useLayoutEffect(() => {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
  }, [dark]);

  const language = settings.data && (settings.data.window?.language ?? null);
  useLayoutEffect(() => {
    if (language !== undefined) followLanguage(language);
  }, [language]);

  useLayoutEffect(() => {
    if (known) host.show().catch(toastError);
  }, [known]);
}
