import { CalendarClock, Ellipsis, History, Pencil, Play, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { act, change, useOperation } from "@/api/client";
import type { OccurrenceState, Trigger } from "@/api/generated";
import { IconButton } from "@/components/Button";
import { Dialog, openDialog } from "@/components/Dialog";
import { Switch } from "@/components/Form";
import { confirmRemoval } from "@/components/FormDialog";
import { PageLink } from "@/components/Link";
import { Menu, MenuItem, MenuSeparator } from "@/components/Menu";
import { Row, Rows } from "@/components/Page";
import { Sentence } from "@/components/Sentence";
import { EmptyState, Loaded } from "@/components/States";
import { Badge, type Tone } from "@/components/Status";
import { toast } from "@/components/Toasts";
import { formatAppointment } from "@/lib/format";
import { common } from "@/lib/strings";
import { wordsOf } from "./schedule";
import { t } from "./strings";
import { editTrigger } from "./TriggerDialog";

export function TriggerRows({ triggers }: { triggers: Trigger[] }): ReactNode {
  return (
    <Rows>
      {triggers.map((trigger) => (
        <TriggerRow key={trigger.id} trigger={trigger} />
      ))}
    </Rows>
  );
}

function TriggerRow({ trigger }: { trigger: Trigger }): ReactNode {
  const { id, name, next, paused, failures } = trigger;
  const words = wordsOf(trigger.schedule, trigger.words);
  const reference = { trigger: id };
  const description = (
    <>
      {[words, next && t("next", { time: formatAppointment(next) })].filter(Boolean).join(" · ")}
      {paused && (
        <div className={failures > 0 ? "text-needs" : undefined}>
          <Sentence text={paused} />
        </div>
      )}
    </>
  );
  async function fire(): Promise<void> {
    if (await act("trigger/fire", reference)) toast(t("fired", { name }));
  }
  const showHistory = (): void =>
    openDialog((close) => <HistoryDialog trigger={trigger} onClose={close} />);
  const remove = (): void =>
    confirmRemoval(t("remove", { name }), t("remove-hint"), () =>
      change("trigger/remove", reference),
    );
  return (
    <Row icon={<CalendarClock className="text-muted" />} title={name} description={description}>
      {failures > 0 && <Badge tone="failed">{t("failures", { count: failures })}</Badge>}
      <Switch
        label={t("on", { name })}
        checked={!paused}
        onChange={(on) => act("trigger/pause", { ...reference, paused: !on })}
      />
      <Menu
        align="end"
        trigger={<IconButton icon={Ellipsis} label={common("more-for", { name })} />}
      >
        <MenuItem icon={Play} onSelect={fire}>
          {t("fire")}
        </MenuItem>
        <MenuItem icon={Pencil} onSelect={() => editTrigger(trigger)}>
          {common("edit")}
        </MenuItem>
        <MenuItem icon={History} onSelect={showHistory}>
          {t("history")}
        </MenuItem>
        <MenuSeparator />
        <MenuItem icon={Trash2} onSelect={remove}>
          {common("remove")}
        </MenuItem>
      </Menu>
    </Row>
  );
}

const TONES: Partial<Record<OccurrenceState, Tone>> = {
  running: "accent",
  blocked: "needs",
  done: "done",
  failed: "failed",
};

function HistoryDialog({ trigger, onClose }: { trigger: Trigger; onClose(): void }): ReactNode {
  const history = useOperation("trigger/history", { trigger: trigger.id });
  return (
    <Dialog
      title={trigger.name}
      description={wordsOf(trigger.schedule, trigger.words)}
      onClose={onClose}
    >
      <Loaded query={history}>
        {(all) =>
          all.length === 0 ? (
            <EmptyState icon={History}>{t("history-none")}</EmptyState>
          ) : (
            <Rows>
              {all.map(({ id, time, count, state, note, session }) => (
                <Row
                  key={id}
                  title={formatAppointment(time)}
                  description={<Sentence text={note} />}
                >
                  {session && (
                    <PageLink page="session" param={session} onClick={onClose}>
                      {common("transcript")}
                    </PageLink>
                  )}
                  <Badge tone={TONES[state]}>
                    {t(`state-${state}`)}
                    {count > 1 && ` × ${count}`}
                  </Badge>
                </Row>
              ))}
            </Rows>
          )
        }
      </Loaded>
    </Dialog>
  );
}
