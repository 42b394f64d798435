import { MessagesSquare } from "lucide-react";
import { navigate } from "@/app/navigation";
import type { Feature } from "@/app/registry";
import { Button } from "@/components/Button";
import { deferred } from "@/components/deferred";
import { Banner } from "@/components/States";
import { t } from "./strings";

export default {
  pages: [
    { id: "group", within: "bots", Component: deferred(() => import("./GroupPage"), "GroupPage") },
  ],
  banners: [
    {
      id: "group",
      order: 5,
      Component: ({ session: { purpose } }) =>
        purpose?.kind === "member" && (
          <Banner
            icon={MessagesSquare}
            action={<Button onClick={() => navigate("group", purpose.group)}>{t("open")}</Button>}
          >
            {t("banner", { name: purpose.bot })}
          </Banner>
        ),
    },
  ],
} satisfies Feature;
