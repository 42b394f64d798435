import { Bot as BotIcon, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import type { Bot } from "@/api/generated";
import { href } from "@/app/navigation";
import { Button } from "@/components/Button";
import { PageBody, PageHeader, Row, Rows, Section } from "@/components/Page";
import { EmptyState, Loaded } from "@/components/States";
import { GroupSection } from "@/features/groups/GroupSection";
import { TriggerRows } from "@/features/triggers/TriggerRows";
import { baseName } from "@/lib/text";
import { addBot } from "./NewBotDialog";
import { isPutAway, StateBadge, setState } from "./state";
import { t } from "./strings";

export function BotsPage(): ReactNode {
  const bots = useOperation("bot/list", {});
  const { data: triggers = [] } = useOperation("trigger/list", {});
  const add = (
    <Button icon={Plus} onClick={addBot}>
      {t("add")}
    </Button>
  );
  return (
    <>
      <PageHeader title={t("title")} />
      <Loaded query={bots}>
        {(all) =>
          all.length + triggers.length === 0 ? (
            <EmptyState icon={BotIcon} action={add}>
              {t("hint")}
            </EmptyState>
          ) : (
            <PageBody>
              <Section title={t("title")} description={t("hint")} action={add}>
                <BotRows bots={all.filter((bot) => !isPutAway(bot))} />
              </Section>
              {triggers.length > 0 && (
                <Section title={t("tab-routines")} description={t("routines-hint")}>
                  <TriggerRows triggers={triggers} />
                </Section>
              )}
              <GroupSection />
              {all.some(isPutAway) && (
                <Section title={t("put-away")}>
                  <BotRows bots={all.filter(isPutAway)} />
                </Section>
              )}
            </PageBody>
          )
        }
      </Loaded>
    </>
  );
}

function BotRows({ bots }: { bots: Bot[] }): ReactNode {
  return (
    <Rows>
      {bots.map((bot) => (
        <Row
          key={bot.name}
          href={href("bot", bot.name)}
          icon={<BotIcon className="text-muted" />}
          title={bot.name}
          description={[baseName(bot.workspace), bot.draft.description].filter(Boolean).join(" · ")}
        >
          <StateBadge bot={bot} />
          {isPutAway(bot) && (
            <Button onClick={() => setState(bot, "active")}>{t("restore")}</Button>
          )}
        </Row>
      ))}
    </Rows>
  );
}
