import { Archive, Ellipsis, Pause, Play, Trash2 } from "lucide-react";
import type { ComponentType, ReactNode } from "react";
import { useOperation } from "@/api/client";
import { href } from "@/app/navigation";
import { Button, IconButton } from "@/components/Button";
import { Segmented } from "@/components/Form";
import { Menu, MenuItem } from "@/components/Menu";
import { PageHeader, Toolbar } from "@/components/Page";
import { Banner, Boundary, Loaded } from "@/components/States";
import { common } from "@/lib/strings";
import { BotMemory } from "./BotMemory";
import { Builder } from "./Builder";
import { Draft } from "./Draft";
import { Revisions } from "./Revisions";
import { Routines } from "./Routines";
import { runBot } from "./RunDialog";
import { Runs } from "./Runs";
import { type BotProps, isPutAway, StateBadge, setState } from "./state";
import { t } from "./strings";
import { showTab, TABS, type Tab, useTabs } from "./view";

const VIEWS: Record<Tab, ComponentType<BotProps>> = {
  draft: Draft,
  builder: Builder,
  runs: Runs,
  routines: Routines,
  revisions: Revisions,
  memory: BotMemory,
};

export function BotPage({ param = "" }: { param?: string }): ReactNode {
  const query = useOperation("bot/get", { bot: param });
  return (
    <>
      <PageHeader title={param} within={{ label: t("title"), href: href("bots") }}>
        {query.data && <Controls bot={query.data} />}
      </PageHeader>
      <Loaded query={query}>{(bot) => <Tabs key={bot.name} bot={bot} />}</Loaded>
    </>
  );
}

function Controls({ bot }: BotProps): ReactNode {
  const { name, state } = bot;
  return (
    <>
      <StateBadge bot={bot} />
      <span className="ml-auto flex items-center gap-2">
        {state === "active" && (
          <Button icon={Play} onClick={() => runBot(bot, false)}>
            {t("run")}
          </Button>
        )}
        {state === "paused" && (
          <Button onClick={() => setState(bot, "active")}>{t("resume")}</Button>
        )}
        {state !== "trashed" && (
          <Menu
            align="end"
            trigger={<IconButton icon={Ellipsis} label={common("more-for", { name })} />}
          >
            {state === "active" && (
              <MenuItem icon={Pause} onSelect={() => setState(bot, "paused")}>
                {t("pause")}
              </MenuItem>
            )}
            {state !== "archived" && (
              <MenuItem icon={Archive} onSelect={() => setState(bot, "archived")}>
                {t("archive")}
              </MenuItem>
            )}
            <MenuItem icon={Trash2} onSelect={() => setState(bot, "trashed")}>
              {t("trash")}
            </MenuItem>
          </Menu>
        )}
      </span>
    </>
  );
}

function Tabs({ bot }: BotProps): ReactNode {
  const tab = useTabs((tabs) => tabs[bot.name]) ?? "draft";
  const View = VIEWS[tab];
  return (
    <>
      {isPutAway(bot) && (
        <Banner
          icon={Archive}
          action={<Button onClick={() => setState(bot, "active")}>{t("restore")}</Button>}
        >
          {t("put-away-banner")}
        </Banner>
      )}
      <Toolbar>
        <Segmented
          label={bot.name}
          value={tab}
          choices={TABS.map((value) => ({ value, label: t(`tab-${value}`) }))}
          onChange={(next) => showTab(bot.name, next)}
        />
      </Toolbar>
      <Boundary resetKeys={[tab]}>
        <View bot={bot} />
      </Boundary>
    </>
  );
}
