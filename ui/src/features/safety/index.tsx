import { ListChecks, ScrollText, Shield } from "lucide-react";
import { navigate } from "@/app/navigation";
import type { Feature } from "@/app/registry";
import { MenuItem } from "@/components/Menu";
import { AuditPage } from "./AuditPage";
import { RuleSettings } from "./RuleSettings";
import { SandboxSettings } from "./SandboxSettings";
import { SandboxWarning } from "./SandboxStatus";
import { t } from "./strings";

export default {
  pages: [
    {
      id: "audit",
      order: 80,
      Component: AuditPage,
      nav: { label: t("audit"), hint: t("nav"), icon: ScrollText, place: "more" },
    },
  ],
  settings: [
    { id: "sandbox", label: t("sandbox"), icon: Shield, order: 50, Component: SandboxSettings },
    { id: "rules", label: t("rules"), icon: ListChecks, order: 51, Component: RuleSettings },
  ],
  banners: [
    { id: "sandbox", Component: ({ session }) => session.mode !== "full" && <SandboxWarning /> },
  ],
  sessionMenu: [
    {
      id: "audit",
      Component: ({ session }) => (
        <MenuItem icon={ScrollText} onSelect={() => navigate("audit", session.id)}>
          {t("audit.session")}
        </MenuItem>
      ),
    },
  ],
} satisfies Feature;
