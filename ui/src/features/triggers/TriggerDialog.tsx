import type { ReactNode } from "react";
import { call, change } from "@/api/client";
import type { SaveTrigger, TriggerTarget } from "@/api/generated";
import { openDialog } from "@/components/Dialog";
import { Checkbox, Field, Input, TextArea } from "@/components/Form";
import { FieldRow, FormDialog, MoreFields } from "@/components/FormDialog";
import { optionalNumber, useFields } from "@/lib/fields";
import { ScheduleFields } from "./ScheduleFields";
import { ruleOf, timingOf } from "./schedule";
import { t } from "./strings";

export function editTrigger(trigger: SaveTrigger): void {
  openDialog((close) => <TriggerDialog trigger={trigger} onClose={close} />);
}

export function addTrigger(name: string, target: TriggerTarget): void {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  editTrigger({ name, target, schedule: { rule: "0 9 * * 1-5", zone } });
}

function TriggerDialog({ trigger, onClose }: { trigger: SaveTrigger; onClose(): void }): ReactNode {
  const { id, schedule, target } = trigger;
  const today = new Date().toLocaleDateString("sv");
  const timing = useFields({ ...timingOf(schedule.rule, today), zone: schedule.zone });
  const { values, set, bind } = useFields({
    name: trigger.name,
    text: target.kind === "bot" ? target.task : target.kind === "message" ? target.text : "",
    catchUp: trigger.missed !== "skip",
    quiet: trigger.quiet ?? false,
    pinned: target.kind === "bot" && Boolean(target.revision),
    pauseAfter: String(trigger.pause_after ?? ""),
    wait: String((target.kind === "bot" && target.wait_minutes) || ""),
  });

  async function filledTarget(): Promise<TriggerTarget> {
    if (target.kind === "knowledge") return target;
    if (target.kind === "message") return { ...target, text: values.text };
    const revision = values.pinned
      ? (target.revision ?? (await call("bot/get", { bot: target.bot })).current)
      : null;
    return { ...target, task: values.text, revision, wait_minutes: optionalNumber(values.wait, 1) };
  }
  const save = async () =>
    change("trigger/save", {
      id,
      name: values.name,
      schedule: { rule: ruleOf(timing.values), zone: timing.values.zone.trim() },
      target: await filledTarget(),
      missed: values.catchUp ? "catch_up" : "skip",
      pause_after: optionalNumber(values.pauseAfter, 1),
      quiet: values.quiet,
    });

  return (
    <FormDialog
      title={t(id ? "edit" : "add")}
      description={t(`about-${target.kind}`)}
      ready={target.kind === "knowledge" || values.text.trim() !== ""}
      submit={save}
      onClose={onClose}
    >
      <Field label={t("name")}>
        <Input {...bind("name")} />
      </Field>
      {target.kind !== "knowledge" && (
        <Field label={t(`text-${target.kind}`)}>
          <TextArea autoFocus rows={2} {...bind("text")} />
        </Field>
      )}
      <ScheduleFields fields={timing} />
      <MoreFields>
        <div>
          <Checkbox checked={values.catchUp} onChange={(catchUp) => set({ catchUp })}>
            {t("catch-up")}
          </Checkbox>
          <Checkbox checked={values.quiet} onChange={(quiet) => set({ quiet })}>
            {t("quiet")}
          </Checkbox>
          {target.kind === "bot" && (
            <Checkbox checked={values.pinned} onChange={(pinned) => set({ pinned })}>
              {t("pinned")}
            </Checkbox>
          )}
        </div>
        <FieldRow>
          <Field label={t("pause-after")}>
            <Input inputMode="numeric" placeholder="3" {...bind("pauseAfter")} />
          </Field>
          {target.kind === "bot" && (
            <Field label={t("wait")}>
              <Input inputMode="numeric" {...bind("wait")} />
            </Field>
          )}
        </FieldRow>
      </MoreFields>
    </FormDialog>
  );
}
