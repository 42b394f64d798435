import { ListChecks, ScrollText, Shield } from "lucide-react";
import { navigate } from "@/app/navigation";
import type { Feature } from "@/app/registry";
import { deferred } from "@/components/deferred";
import { MenuItem } from "@/components/Menu";
import { SandboxWarning } from "./SandboxStatus";
import { t } from "./strings";

export default {
  pages: [
    {
      id: "audit",
      order: 80,
      Component: deferred(() => import("./AuditPage"), "AuditPage"),
      nav: { label: t("audit"), hint: t("nav"), icon: ScrollText, place: "more" },
    },
  ],
  settings: [
    {
      id: "sandbox",
      label: t("sandbox"),
      icon: Shield,
      order: 50,
      Component: deferred(() => import("./SandboxSettings"), "SandboxSettings"),
    },
    {
      id: "rules",
      label: t("rules"),
      icon: ListChecks,
      order: 51,
      Component: deferred(() => import("./RuleSettings"), "RuleSettings"),
    },
  ],
  banners: [
    { id: "sandbox", Component: ({ session }) => session.mode !== "full" && <SandboxWarning /> },
  ],
  sessionMenu: [
    {
      id: "audit",
      Component: ({ session }) => (
        <MenuItem icon={ScrollText} onSelect={() => navigate("audit", session.id)}>
          {t("audit-session")}
        </MenuItem>
      ),
    },
  ],
} satisfies Feature;
