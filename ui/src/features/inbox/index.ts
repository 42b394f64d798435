import { Inbox, ShieldAlert } from "lucide-react";
import type { Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
import { typingHasPaused } from "@/lib/typing";
import { Dock } from "./Dock";
import { InboxBadge } from "./InboxBadge";
import { t } from "./strings";

function firstCard(): HTMLElement | null {
  return document.querySelector("[data-waiting]");
}

export default {
  pages: [
    {
      id: "inbox",
      spansMachines: true,
      order: 10,
      Component: deferred(() => import("./InboxPage"), "InboxPage"),
      nav: { label: t("title"), icon: Inbox, place: "top", keys: "mod+i", Badge: InboxBadge },
    },
  ],
  docks: [{ id: "inbox", order: 50, Component: Dock }],
  actions: [
    {
      id: "inbox.enter",
      label: t("enter"),
      icon: ShieldAlert,
      keys: "mod+.",
      when: () => firstCard() !== null && typingHasPaused(),
      run: () => firstCard()?.focus(),
    },
  ],
} satisfies Feature;
