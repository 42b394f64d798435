import { Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import { change, useOperation } from "@/api/client";
import type { LanguageServer } from "@/api/generated";
import { setSetting, useSettings } from "@/api/settings";
import { Button, IconButton } from "@/components/Button";
import { openDialog } from "@/components/Dialog";
import { Field, Input, Switch } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import { Row, Rows, Section } from "@/components/Page";
import { Sentence } from "@/components/Sentence";
import { SettingInput } from "@/components/SettingInput";
import { useFields } from "@/lib/fields";
import { common } from "@/lib/strings";
import { t } from "./strings";

const OFF = "off";
const NAMES: Record<string, string> = {
  rust: "Rust",
  typescript: "TypeScript",
  python: "Python",
  go: "Go",
};

export function LanguageServers({ servers }: { servers: LanguageServer[] }): ReactNode {
  const chosen = useSettings().language_servers ?? {};
  return (
    <Section title={t("languages")} description={t("languages-hint")}>
      <Rows>
        {servers.map(({ language, command }) => {
          const path = ["language_servers", language];
          const on = chosen[language] !== OFF;
          return (
            <Row key={language} title={NAMES[language] ?? language}>
              {on && (
                <SettingInput
                  aria-label={t("languages-command", { language })}
                  placeholder={command ?? t("languages-missing")}
                  className="w-72"
                  path={path}
                  value={chosen[language]}
                />
              )}
              <Switch
                label={t("use", { name: language })}
                checked={on}
                onChange={(wanted) => setSetting(path, wanted ? null : OFF)}
              />
            </Row>
          );
        })}
      </Rows>
    </Section>
  );
}

export function ExternalAgents({ workspace }: { workspace: string }): ReactNode {
  const own = useSettings().external_agents ?? {};
  const { data: agents = [] } = useOperation("agent/list", { workspace });
  const add = (
    <Button icon={Plus} onClick={() => openDialog((close) => <AgentDialog onClose={close} />)}>
      {t("agents-add")}
    </Button>
  );
  return (
    <Section title={t("agents")} description={t("agents-hint")} action={add}>
      <Rows>
        {agents
          .filter(({ source }) => source === "external")
          .map(({ name, description }) => (
            <Row key={name} title={name} description={<Sentence text={description} />}>
              {name in own && (
                <IconButton
                  icon={X}
                  label={common("remove")}
                  onClick={() => setSetting(["external_agents", name], null)}
                />
              )}
            </Row>
          ))}
      </Rows>
    </Section>
  );
}

function AgentDialog({ onClose }: { onClose(): void }): ReactNode {
  const { values, bind } = useFields({ name: "", command: "" });
  const [name, command] = [values.name.trim(), values.command.trim()];
  return (
    <FormDialog
      title={t("agents-add")}
      verb={common("add")}
      ready={name !== "" && command !== ""}
      submit={() => change("settings/set", { path: ["external_agents", name], value: command })}
      onClose={onClose}
    >
      <Field label={common("name")}>
        <Input autoFocus {...bind("name")} />
      </Field>
      <Field label={t("target-stdio")} hint={t("agents-command")}>
        <Input className="code" placeholder="opencode acp" {...bind("command")} />
      </Field>
    </FormDialog>
  );
}
