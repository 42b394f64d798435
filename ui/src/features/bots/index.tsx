import { Bot, FilePen, Plus } from "lucide-react";
import { lazy } from "react";
import type { Feature } from "@/app/registry";
import { Button } from "@/components/Button";
import { Banner } from "@/components/States";
import { addBot } from "./NewBotDialog";
import { t } from "./strings";
import { showBot } from "./view";

export default {
  pages: [
    {
      id: "bots",
      order: 13,
      Component: lazy(() => import("./BotsPage")),
      nav: { label: t("title"), hint: t("nav"), icon: Bot, place: "more" },
    },
    { id: "bot", within: "bots", Component: lazy(() => import("./BotPage")) },
  ],
  actions: [{ id: "bot.new", label: t("add"), icon: Plus, run: addBot }],
  toolViews: [
    { tool: "edit_draft", icon: FilePen, describe: () => ({ verb: t("edited"), object: "" }) },
  ],
  banners: [
    {
      id: "bot",
      order: 5,
      Component: ({ session: { purpose } }) =>
        (purpose?.kind === "bot" || purpose?.kind === "builder") && (
          <Banner
            icon={Bot}
            action={<Button onClick={() => showBot(purpose.bot)}>{t("open")}</Button>}
          >
            {t(purpose.test ? "banner.test" : `banner.${purpose.kind}`, { name: purpose.bot })}
          </Banner>
        ),
    },
  ],
} satisfies Feature;
