import { type ReactNode, useState } from "react";
import { change, useOperation } from "@/api/client";
import type { Protocol, Provider } from "@/api/generated";
import { useSettings } from "@/api/settings";
import { Field, Input, SelectField } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import type { Named } from "./dialogs";
import { t } from "./strings";

const PROTOCOLS = [
  "chat",
  "responses",
  "anthropic",
  "gemini",
  "vertex",
  "bedrock",
] satisfies Protocol[];

/** A name as the key of a `[providers.ID]` table, different from those `taken`. */
function idFor(name: string, taken: string[]): string {
  const stem =
    name
      .toLowerCase()
      .match(/[a-z0-9]+/g)
      ?.join("-") ?? "endpoint";
  let id = stem;
  for (let count = 2; taken.includes(id); count++) id = `${stem}-${count}`;
  return id;
}

type EndpointDialogProps = {
  editing?: Provider;
  /** Called when there is no default model yet. */
  onSaved(provider: Named): void;
  onClose(): void;
};

export function EndpointDialog({ editing, onSaved, onClose }: EndpointDialogProps): ReactNode {
  const settings = useSettings();
  const taken = (useOperation("provider/list", {}).data ?? []).map(({ id }) => id);
  const [url, setUrl] = useState(editing?.base_url ?? "");
  const [title, setTitle] = useState(editing?.name ?? "");
  const [protocol, setProtocol] = useState<Protocol>(editing?.protocol ?? "chat");
  const [key, setKey] = useState("");

  async function save(): Promise<void> {
    const base_url = url.trim();
    if (!/^https?:\/\//i.test(base_url) || !URL.canParse(base_url))
      throw new Error(t("endpoint-bad-url"));
    const name = title.trim() || new URL(base_url).host;
    const id = editing?.id ?? idFor(name, taken);
    if (key.trim()) await change("secret/store", { name: id, value: key.trim() });
    const value = { name, protocol, base_url };
    // An existing table is changed key by key, which keeps its other keys and its comments.
    const changes = editing
      ? Object.entries(value).map(([field, value]) => ({ path: ["providers", id, field], value }))
      : [{ path: ["providers", id], value }];
    for (const each of changes) await change("settings/set", each);
    if (!settings.roles?.default?.length) onSaved({ id, name });
  }

  return (
    <FormDialog
      title={editing?.name ?? t("add-endpoint")}
      description={t("endpoint-hint")}
      verb={editing ? undefined : t("connect")}
      ready={url.trim() !== ""}
      submit={save}
      onClose={onClose}
    >
      <Field label={t("endpoint-url")} hint={t("endpoint-url-hint")}>
        <Input
          placeholder="http://127.0.0.1:8080/v1"
          value={url}
          onChange={(event) => setUrl(event.target.value)}
        />
      </Field>
      <div className="grid gap-3 sm:grid-cols-2">
        <Field label={t("endpoint-name")}>
          <Input
            placeholder={t("optional")}
            value={title}
            onChange={(event) => setTitle(event.target.value)}
          />
        </Field>
        <SelectField<Protocol>
          label={t("endpoint-protocol")}
          value={protocol}
          choices={PROTOCOLS.map((value) => ({ value, label: t(`protocol-${value}`) }))}
          onChange={setProtocol}
        />
      </div>
      <Field label={t("key")} hint={t("key-kept")}>
        <Input
          type="password"
          placeholder={t("optional")}
          value={key}
          onChange={(event) => setKey(event.target.value)}
        />
      </Field>
    </FormDialog>
  );
}
