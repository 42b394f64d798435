import { CalendarClock, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import { Button } from "@/components/Button";
import { PageBody, Section } from "@/components/Page";
import { EmptyState, Loaded } from "@/components/States";
import { addTrigger } from "@/features/triggers/TriggerDialog";
import { TriggerRows } from "@/features/triggers/TriggerRows";
import type { BotProps } from "./state";
import { t } from "./strings";

export function Routines({ bot: { name, current, draft } }: BotProps): ReactNode {
  const triggers = useOperation("trigger/list", {});
  const task = draft.input ? "{}" : t("task-usual");
  const add = current && (
    <Button icon={Plus} onClick={() => addTrigger(name, { kind: "bot", bot: name, task })}>
      {t("routines-add")}
    </Button>
  );
  return (
    <Loaded query={triggers}>
      {(all) => {
        const own = all.filter(({ target }) => target.kind === "bot" && target.bot === name);
        return own.length === 0 ? (
          <EmptyState icon={CalendarClock} action={add}>
            {t(current ? "routines-hint" : "routines-unpublished")}
          </EmptyState>
        ) : (
          <PageBody>
            <Section title={t("tab-routines")} description={t("routines-hint")} action={add}>
              <TriggerRows triggers={own} />
            </Section>
          </PageBody>
        );
      }}
    </Loaded>
  );
}
