import type { ReactNode } from "react";
import { change, useOperation } from "@/api/client";
import type { Agent } from "@/api/generated";
import { asChoices, useUsableWorkspaces } from "@/api/workspaces";
import { openDialog } from "@/components/Dialog";
import { Field, Input, SelectField, TextArea } from "@/components/Form";
import { FieldRow, FormDialog } from "@/components/FormDialog";
import { descriptionOf } from "@/lib/builtin";
import { useFields } from "@/lib/fields";
import { common } from "@/lib/strings";
import { editDraft } from "./DraftDialog";
import { t } from "./strings";
import { showBot } from "./view";

/** The ways to start that are no template. No agent's name has a colon. */
const CONVERSATION = ":conversation";
const FORM = ":form";

/** A bot starts out able only to look. */
const MODEST: Agent = { rights: { mode: "plan", tools: ["read", "glob", "grep"] } };

export function addBot(): void {
  openDialog((close) => <NewBotDialog onClose={close} />);
}

function NewBotDialog({ onClose }: { onClose(): void }): ReactNode {
  const { data: templates = [] } = useOperation("bot/templates", {});
  const workspaces = useUsableWorkspaces();
  const { values, set, bind } = useFields({ start: CONVERSATION, name: "", job: "", path: "" });
  const { start, job } = values;
  const template = templates.find(({ name }) => name === start);
  const name = values.name.trim() || template?.name;
  const workspace = values.path || workspaces[0]?.path;

  async function create(): Promise<void> {
    if (!workspace) throw new Error(common("no-workspace"));
    const described = { ...MODEST, description: job.trim().split("\n")[0], instructions: job };
    const agent = { ...(template ?? described), name };
    const bot = await change("bot/create", { workspace, draft: { kind: "form", agent } });
    showBot(bot.name, start === CONVERSATION ? "builder" : "draft");
    if (start === FORM) editDraft(bot);
    if (start !== CONVERSATION) return;
    const session = await change("bot/builder", { bot: bot.name });
    await change("message/send", { session, text: job });
  }

  return (
    <FormDialog
      title={t("add")}
      verb={common("create")}
      ready={Boolean(name && (template || job.trim()))}
      submit={create}
      onClose={onClose}
    >
      <SelectField
        label={t("start")}
        hint={template ? descriptionOf("template", template) : ""}
        value={start}
        choices={[
          { value: CONVERSATION, label: t("start-conversation") },
          { value: FORM, label: t("start-form") },
          ...templates.map(({ name = "" }) => ({
            value: name,
            label: t("start-template", { name }),
          })),
        ]}
        onChange={(chosen) => set({ start: chosen })}
      />
      <FieldRow>
        <Field label={common("name")} hint={t("name-hint")}>
          <Input autoFocus placeholder={template?.name} {...bind("name")} />
        </Field>
        <SelectField
          label={common("workspace")}
          value={workspace ?? ""}
          choices={asChoices(workspaces)}
          onChange={(path) => set({ path })}
        />
      </FieldRow>
      {!template && (
        <Field label={t("job")}>
          <TextArea rows={4} placeholder={t("job-example")} {...bind("job")} />
        </Field>
      )}
    </FormDialog>
  );
}
