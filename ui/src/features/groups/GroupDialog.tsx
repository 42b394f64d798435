import type { ReactNode } from "react";
import { change, useOperation } from "@/api/client";
import type { Group } from "@/api/generated";
import { navigate } from "@/app/navigation";
import { openDialog } from "@/components/Dialog";
import { Checkbox, Field, Input, SelectField } from "@/components/Form";
import { FieldRow, FormDialog, MoreFields } from "@/components/FormDialog";
import { optionalNumber, useFields } from "@/lib/fields";
import { common } from "@/lib/strings";
import { t } from "./strings";

const LIMITS = ["hops", "depth", "tasks"] as const;

export function editGroup(group?: Group): void {
  openDialog((close) => <GroupDialog group={group} onClose={close} />);
}

function GroupDialog({ group, onClose }: { group?: Group; onClose(): void }): ReactNode {
  const { values, set, bind } = useFields({
    name: group?.name ?? "",
    members: group?.members ?? [],
    moderator: group?.moderator ?? "",
    hops: String(group?.limits?.hops ?? ""),
    depth: String(group?.limits?.depth ?? ""),
    tasks: String(group?.limits?.tasks ?? ""),
  });
  const { name, members } = values;
  const bots = (useOperation("bot/list", {}).data ?? []).filter(
    (bot) => bot.state === "active" || bot.state === "paused" || group?.members.includes(bot.name),
  );
  const direct = members.length <= 2;
  const moderator = members.find((it) => it === values.moderator) ?? (direct ? "" : members[0]);

  async function save(): Promise<void> {
    const limits = Object.fromEntries(
      LIMITS.map((key) => [key, optionalNumber(values[key], 1) ?? undefined]),
    );
    const plan = { id: group?.id, name, members, moderator: moderator || null, limits };
    navigate("group", (await change("group/save", plan)).id);
  }
  const toggle = (bot: string, on: boolean): void =>
    set({ members: on ? [...members, bot] : members.filter((member) => member !== bot) });

  return (
    <FormDialog
      title={t(group ? "edit" : "add")}
      description={t("hint")}
      verb={group ? undefined : common("create")}
      ready={name.trim() !== "" && members.length >= 2}
      submit={save}
      onClose={onClose}
    >
      <Field label={common("name")}>
        <Input autoFocus {...bind("name")} />
      </Field>
      <fieldset className="min-w-0">
        <legend className="font-medium">{t("members")}</legend>
        {bots.map((bot) => (
          <Checkbox
            key={bot.name}
            checked={members.includes(bot.name)}
            onChange={(on) => toggle(bot.name, on)}
          >
            <span className="shrink-0">{bot.name}</span>
            <span className="truncate text-muted">{bot.draft.description}</span>
          </Checkbox>
        ))}
        {bots.length < 2 && <p className="py-1 text-muted">{t("too-few")}</p>}
      </fieldset>
      <SelectField
        label={t("moderator")}
        hint={t("moderator-hint")}
        value={moderator ?? ""}
        choices={[
          ...(direct ? [{ value: "", label: t("moderator-none") }] : []),
          ...members.map((value) => ({ value, label: value })),
        ]}
        onChange={(chosen) => set({ moderator: chosen })}
      />
      <MoreFields label={t("limits")}>
        <FieldRow>
          {LIMITS.map((key) => (
            <Field key={key} label={t(`limit-${key}`)}>
              <Input inputMode="numeric" placeholder={common("usual")} {...bind(key)} />
            </Field>
          ))}
        </FieldRow>
      </MoreFields>
    </FormDialog>
  );
}
