import { CirclePause, Gauge } from "lucide-react";
import { navigate } from "@/app/navigation";
import type { Feature } from "@/app/registry";
import { Button } from "@/components/Button";
import { deferred } from "@/components/deferred";
import { Banner } from "@/components/States";
import { t } from "./strings";

export default {
  settings: [
    {
      id: "limits",
      label: t("title"),
      icon: Gauge,
      order: 22,
      Component: deferred(() => import("./LimitSettings"), "LimitSettings"),
    },
  ],
  banners: [
    {
      id: "budget",
      Component: ({ session }) =>
        session.status === "budget" && (
          <Banner
            icon={CirclePause}
            tone="needs"
            action={<Button onClick={() => navigate("settings", "limits")}>{t("change")}</Button>}
          >
            {t("paused")}
          </Banner>
        ),
    },
  ],
} satisfies Feature;
