import { AppWindow } from "lucide-react";
import { host } from "@/api/transport";
import type { Feature } from "@/app/registry";
import { ShellRequests } from "./requests";
import { t } from "./strings";
import { WindowSettings } from "./WindowSettings";

export default {
  overlays: [{ id: "shell", Component: ShellRequests }],
  settings: host.native
    ? [{ id: "window", label: t("title"), icon: AppWindow, order: 11, Component: WindowSettings }]
    : [],
} satisfies Feature;
