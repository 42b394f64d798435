import { ArrowUp, Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import { change } from "@/api/client";
import type { SearchEngine, SearchKind } from "@/api/generated";
import { setSetting, useSettings } from "@/api/settings";
import { Button, IconButton } from "@/components/Button";
import { openDialog } from "@/components/Dialog";
import { Field, Input, SelectField } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import { Row, Rows, Section } from "@/components/Page";
import { SettingInput, SwitchRow } from "@/components/SettingInput";
import { useFields } from "@/lib/fields";
import { common } from "@/lib/strings";
import { t } from "./strings";

const PATH = ["web", "search"];
const NAMES: Record<SearchKind, string> = {
  searxng: "SearXNG",
  brave: "Brave",
  tavily: "Tavily",
  exa: "Exa",
  openai: "OpenAI",
  anthropic: "Anthropic",
};

/** TOML has no null, so a field without a value is left out. */
function stored(engines: SearchEngine[]): object[] {
  return engines.map((engine) => Object.fromEntries(Object.entries(engine).filter(([, it]) => it)));
}

export function Web(): ReactNode {
  const { search = [], browser = false, browser_command } = useSettings().web ?? {};
  const save = (engines: SearchEngine[]): void => setSetting(PATH, stored(engines));
  const add = (
    <Button
      icon={Plus}
      onClick={() => openDialog((close) => <EngineDialog engines={search} onClose={close} />)}
    >
      {t("search-add")}
    </Button>
  );
  return (
    <>
      <Section
        title={t("search")}
        description={t(search.length > 0 ? "search-hint" : "search-none")}
        action={add}
      >
        <Rows>
          {search.map((engine, index) => {
            const others = search.toSpliced(index, 1);
            return (
              <Row
                // biome-ignore lint/suspicious/noArrayIndexKey: an engine has only its place
                key={index}
                title={NAMES[engine.kind]}
                description={engine.base_url ?? engine.model}
              >
                {index > 0 && (
                  <IconButton
                    icon={ArrowUp}
                    label={t("search-earlier")}
                    onClick={() => save(others.toSpliced(index - 1, 0, engine))}
                  />
                )}
                <IconButton icon={X} label={common("remove")} onClick={() => save(others)} />
              </Row>
            );
          })}
        </Rows>
      </Section>
      <Section title={t("browser")} description={t("browser-hint")}>
        <Rows>
          <SwitchRow title={t("browser-on")} path={["web", "browser"]} value={browser} />
          <Row title={t("browser-command")}>
            <SettingInput
              aria-label={t("browser-command")}
              placeholder={t("browser-usual")}
              className="w-72"
              path={["web", "browser_command"]}
              value={browser_command}
            />
          </Row>
        </Rows>
      </Section>
    </>
  );
}

function EngineDialog({
  engines,
  onClose,
}: {
  engines: SearchEngine[];
  onClose(): void;
}): ReactNode {
  const { values, set, bind } = useFields({
    kind: "searxng" as SearchKind,
    url: "",
    key: "",
    model: "",
  });
  const { kind } = values;
  const keyless = kind === "searxng";
  const needsModel = kind === "openai" || kind === "anthropic";
  const engine: SearchEngine = {
    kind,
    base_url: keyless ? values.url.trim() : null,
    model: needsModel ? values.model.trim() : null,
  };
  async function add(): Promise<void> {
    const key = values.key.trim();
    if (key && !keyless && !needsModel) await change("secret/store", { name: kind, value: key });
    await change("settings/set", { path: PATH, value: stored([...engines, engine]) });
  }
  return (
    <FormDialog
      title={t("search-add")}
      verb={common("add")}
      ready={engine.base_url !== "" && engine.model !== ""}
      submit={add}
      onClose={onClose}
    >
      <SelectField
        label={t("search-engine")}
        value={kind}
        choices={Object.entries(NAMES).map(([value, label]) => ({
          value: value as SearchKind,
          label,
        }))}
        onChange={(chosen) => set({ kind: chosen })}
      />
      {keyless && (
        <Field label={t("target-http")}>
          <Input placeholder="http://127.0.0.1:8888" {...bind("url")} />
        </Field>
      )}
      {needsModel && (
        <Field label={t("search-model")} hint={t("search-model-hint")}>
          <Input {...bind("model")} />
        </Field>
      )}
      {!keyless && !needsModel && (
        <Field
          label={t("search-key")}
          hint={t("search-key-hint", { variable: `${kind.toUpperCase()}_API_KEY` })}
        >
          <Input type="password" {...bind("key")} />
        </Field>
      )}
    </FormDialog>
  );
}
