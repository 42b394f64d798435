import { Server } from "lucide-react";
import type { Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
import { addRemote } from "./dialogs";
import { LinkBanner } from "./LinkBanner";
import { t } from "./strings";

export default {
  settings: [
    {
      id: "remotes",
      label: t("title"),
      icon: Server,
      order: 75,
      Component: deferred(() => import("./RemoteSettings"), "RemoteSettings"),
    },
  ],
  appBanners: [{ id: "link", order: 0, Component: LinkBanner }],
  actions: [{ id: "remote.add", label: t("add"), icon: Server, order: 21, run: () => addRemote() }],
} satisfies Feature;
