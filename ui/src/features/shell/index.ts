import { AppWindow } from "lucide-react";
import { host } from "@/api/transport";
import type { Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
import { ShellRequests } from "./requests";
import { t } from "./strings";

export default {
  overlays: [{ id: "shell", Component: ShellRequests }],
  settings: host.native
    ? [
        {
          id: "window",
          label: t("title"),
          icon: AppWindow,
          order: 11,
          Component: deferred(() => import("./WindowSettings"), "WindowSettings"),
        },
      ]
    : [],
} satisfies Feature;
