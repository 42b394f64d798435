import { useLayoutEffect } from "react";
import { useOperation } from "@/api/client";
import { host } from "@/api/transport";
import { toastError } from "@/components/Toasts";
import { useMedia } from "@/lib/media";

/** Follows the chosen theme or the system's, and shows the window once that is known. */
export function useTheme(): void {
  const settings = useOperation("settings/get", {});
  const systemIsDark = useMedia("(prefers-color-scheme: dark)");
  const chosen = settings.data?.window?.theme ?? "system";
  const dark = chosen === "system" ? systemIsDark : chosen === "dark";
  const known = settings.isFetched;

  useLayoutEffect(() => {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
  }, [dark]);

  useLayoutEffect(() => {
    if (known) host.show().catch(toastError);
  }, [known]);
}
