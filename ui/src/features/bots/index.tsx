import { Bot, FilePen, Plus } from "lucide-react";
import type { Feature } from "@/app/registry";
import { Button } from "@/components/Button";
import { deferred, deferredAction } from "@/components/deferred";
import { Banner } from "@/components/States";
import { t } from "./strings";
import { showBot } from "./view";

const addBot = deferredAction(() => import("./NewBotDialog"), "addBot");

export default {
  pages: [
    {
      id: "bots",
      order: 13,
      Component: deferred(() => import("./BotsPage"), "BotsPage"),
      nav: { label: t("title"), hint: t("nav"), icon: Bot, place: "more" },
    },
    { id: "bot", within: "bots", Component: deferred(() => import("./BotPage"), "BotPage") },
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
            {t(purpose.test ? "banner-test" : `banner-${purpose.kind}`, { name: purpose.bot })}
          </Banner>
        ),
    },
  ],
} satisfies Feature;
