import type { ReactNode } from "react";
import { change, useOperation } from "@/api/client";
import type { Agent, Bot, Mode, ModelChoice } from "@/api/generated";
import { AllowanceFields, parseAllowance, typedAllowance } from "@/components/AllowanceFields";
import { openDialog } from "@/components/Dialog";
import { Checkbox, Field, Input, SelectField, TextArea } from "@/components/Form";
import { FieldRow, FormDialog, MoreFields } from "@/components/FormDialog";
import { parseRoute } from "@/features/providers/model";
import { COMMAS, entriesOf, useFields } from "@/lib/fields";
import { common } from "@/lib/strings";
import type { BotProps } from "./state";
import { t } from "./strings";

type DialogProps = BotProps & { onClose(): void };

const MODES: Mode[] = ["plan", "ask", "auto"];

export function editDraft(bot: Bot): void {
  openDialog((close) => <DraftForm bot={bot} onClose={close} />);
}

export function editDraftFile(bot: Bot): void {
  openDialog((close) => <DraftFile bot={bot} onClose={close} />);
}

/** A role's name, or `PROVIDER/MODEL`. */
export function modelText(model?: ModelChoice | null): string {
  if (model?.kind === "role") return model.role;
  return model?.kind === "named" ? `${model.provider}/${model.model}` : "";
}

function parseModel(text: string): ModelChoice | null {
  if (!text) return null;
  return text.includes("/") ? { kind: "named", ...parseRoute(text) } : { kind: "role", role: text };
}

/** An empty field sets no limit, unless it stood for an empty list, which allows nothing. */
function limitOf(text: string, before?: string[] | null): string[] | null {
  const entries = entriesOf(text, COMMAS);
  return entries.length > 0 || before?.length === 0 ? entries : null;
}

function DraftForm({ bot, onClose }: DialogProps): ReactNode {
  const { draft } = bot;
  const { rights = {} } = draft;
  const roles = (useOperation("role/list", {}).data ?? []).map(({ name }) => name);
  const { values, set, bind } = useFields({
    description: draft.description ?? "",
    instructions: draft.instructions?.trim() ?? "",
    model: modelText(draft.model),
    mode: rights.mode ?? ("" as Mode | ""),
    tools: rights.tools?.join(", ") ?? "",
    paths: rights.paths?.join(", ") ?? "",
    hosts: rights.hosts?.join(", ") ?? "",
    checks: draft.checks?.join("\n") ?? "",
    knowledge: draft.knowledge?.join(", ") ?? "",
    memory: draft.memory ?? false,
    limits: typedAllowance(draft.limits),
  });

  async function save(): Promise<void> {
    const agent: Agent = {
      ...draft,
      description: values.description,
      instructions: values.instructions,
      model: parseModel(values.model),
      rights: {
        ...rights,
        mode: values.mode || null,
        tools: limitOf(values.tools, rights.tools),
        paths: limitOf(values.paths, rights.paths),
        hosts: limitOf(values.hosts, rights.hosts),
      },
      checks: values.checks === draft.checks?.join("\n") ? draft.checks : entriesOf(values.checks),
      knowledge: entriesOf(values.knowledge, COMMAS),
      memory: values.memory,
      limits: parseAllowance(values.limits),
    };
    await change("bot/edit", { bot: bot.name, draft: { kind: "form", agent } });
  }
  const models = new Set([...roles.filter((role) => role !== "embedding"), modelText(draft.model)]);
  const modes = new Set([...MODES, ...(rights.mode ? [rights.mode] : [])]);
  const list = (name: "tools" | "paths" | "hosts"): ReactNode => (
    <Field label={t(name)} hint={t(`${name}-hint`)}>
      <Input placeholder={t(rights[name]?.length === 0 ? "none" : `${name}-any`)} {...bind(name)} />
    </Field>
  );

  return (
    <FormDialog wide title={t("edit", { name: bot.name })} submit={save} onClose={onClose}>
      <Field label={t("description")}>
        <Input {...bind("description")} />
      </Field>
      <Field label={t("instructions")}>
        <TextArea rows={7} {...bind("instructions")} />
      </Field>
      <FieldRow>
        <SelectField
          label={t("model")}
          value={values.model}
          choices={[...models.add("")].map((value) => ({
            value,
            label: value || common("usual"),
          }))}
          onChange={(model) => set({ model })}
        />
        <SelectField<Mode | "">
          label={common("mode")}
          value={values.mode}
          choices={[
            ...[...modes].map((value) => ({ value, label: common(`mode-${value}`) })),
            { value: "", label: common("usual") },
          ]}
          onChange={(mode) => set({ mode })}
        />
      </FieldRow>
      {list("tools")}
      <Checkbox checked={values.memory} onChange={(memory) => set({ memory })}>
        {t("memory")}
      </Checkbox>
      <MoreFields>
        <FieldRow>
          {list("paths")}
          {list("hosts")}
        </FieldRow>
        <Field label={common("checks")} hint={common("checks-hint")}>
          <TextArea rows={2} className="code" {...bind("checks")} />
        </Field>
        <Field label={t("knowledge")} hint={t("knowledge-hint")}>
          <Input {...bind("knowledge")} />
        </Field>
        <AllowanceFields value={values.limits} onChange={(limits) => set({ limits })} />
      </MoreFields>
    </FormDialog>
  );
}

function DraftFile({ bot, onClose }: DialogProps): ReactNode {
  const { values, bind } = useFields({ text: bot.text });
  return (
    <FormDialog
      wide
      title={t("edit", { name: bot.name })}
      submit={() => change("bot/edit", { bot: bot.name, draft: { kind: "file", ...values } })}
      onClose={onClose}
    >
      <TextArea
        aria-label={t("file")}
        rows={20}
        spellCheck={false}
        className="code"
        {...bind("text")}
      />
    </FormDialog>
  );
}
