import type { ReactNode } from "react";
import { change } from "@/api/client";
import type { VoiceSettings as Engine } from "@/api/generated";
import { setSetting, useSettings } from "@/api/settings";
import { Button } from "@/components/Button";
import { openDialog } from "@/components/Dialog";
import { Field, Input } from "@/components/Form";
import { FieldRow, FormDialog } from "@/components/FormDialog";
import { Row, Rows, Section } from "@/components/Page";
import { useFields } from "@/lib/fields";
import { common } from "@/lib/strings";
import { t } from "./strings";

export function VoiceSettings(): ReactNode {
  const { voice } = useSettings();
  const edit = (): void => openDialog((close) => <EngineDialog engine={voice} onClose={close} />);
  return (
    <Section title={t("title")} description={t("hint")}>
      <Rows>
        <Row
          title={t("engine")}
          description={voice ? `${voice.model} · ${voice.base_url}` : t("none")}
        >
          {voice && (
            <Button variant="ghost" onClick={() => setSetting(["voice"], null)}>
              {common("remove")}
            </Button>
          )}
          <Button onClick={edit}>{voice ? common("edit") : t("choose")}</Button>
        </Row>
      </Rows>
    </Section>
  );
}

function EngineDialog({ engine, onClose }: { engine?: Engine | null; onClose(): void }): ReactNode {
  const { values, bind } = useFields({
    url: engine?.base_url ?? "",
    model: engine?.model ?? "whisper-1",
    language: engine?.language ?? "",
    key: "",
  });
  async function save(): Promise<void> {
    const key = values.key.trim();
    if (key) await change("secret/store", { name: "voice", value: key });
    const value: Engine = {
      base_url: values.url.trim(),
      model: values.model.trim(),
      language: values.language.trim() || undefined,
      api_key_env: (!key && engine?.api_key_env) || undefined,
    };
    await change("settings/set", { path: ["voice"], value });
  }
  return (
    <FormDialog
      title={t("engine")}
      description={t("engine-hint")}
      ready={values.url.trim() !== "" && values.model.trim() !== ""}
      submit={save}
      onClose={onClose}
    >
      <Field label={t("url")}>
        <Input autoFocus placeholder="http://127.0.0.1:8000/v1" {...bind("url")} />
      </Field>
      <FieldRow>
        <Field label={t("model")}>
          <Input {...bind("model")} />
        </Field>
        <Field label={t("language")}>
          <Input placeholder={t("language-usual")} {...bind("language")} />
        </Field>
      </FieldRow>
      <Field label={t("key")} hint={t("key-hint")}>
        <Input type="password" {...bind("key")} />
      </Field>
    </FormDialog>
  );
}
