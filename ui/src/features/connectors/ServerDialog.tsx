import type { ReactNode } from "react";
import { act, change } from "@/api/client";
import type { ConnectorKind } from "@/api/generated";
import { openDialog } from "@/components/Dialog";
import { Checkbox, Field, Input, SelectField, TextArea } from "@/components/Form";
import { FieldRow, FormDialog, MoreFields } from "@/components/FormDialog";
import { useFields } from "@/lib/fields";
import { common } from "@/lib/strings";
import { entryOf } from "./entry";
import { t } from "./strings";

const KINDS: ConnectorKind[] = ["stdio", "http", "openapi"];
const EXAMPLES: Record<ConnectorKind, string> = {
  stdio: "npx -y @modelcontextprotocol/server-everything",
  http: "https://example.com/mcp",
  openapi: "https://example.com/openapi.json",
};

export function addServer(workspace: string): void {
  openDialog((close) => <ServerDialog workspace={workspace} onClose={close} />);
}

function ServerDialog({ workspace, onClose }: { workspace: string; onClose(): void }): ReactNode {
  const { values, set, bind } = useFields({
    kind: "stdio" as ConnectorKind,
    name: "",
    target: "",
    variables: "",
    token: "",
    baseUrl: "",
    tags: "",
    readsOnly: false,
    tokenUrl: "",
    clientId: "",
    scope: "",
    certificate: "",
  });
  const { kind } = values;
  const name = values.name.trim();

  async function add(): Promise<void> {
    const token = kind === "stdio" ? "" : values.token.trim();
    const secret = token && !token.startsWith("${") ? `connector-${name}` : undefined;
    const entry = entryOf(values, secret ? `\${secret:${secret}}` : token || undefined);
    // The entry comes first, so that a name that is taken never loses its token.
    await change("connector/add", { name, entry });
    if (secret) {
      await change("secret/store", { name: secret, value: token }).catch(async (error) => {
        await change("connector/remove", { name });
        throw error;
      });
    }
    void act("connector/test", { name, workspace });
  }

  return (
    <FormDialog
      title={t("add")}
      description={t("add-hint")}
      verb={common("add")}
      ready={name !== "" && values.target.trim() !== ""}
      submit={add}
      onClose={onClose}
    >
      <FieldRow>
        <Field label={common("name")}>
          <Input autoFocus {...bind("name")} />
        </Field>
        <SelectField
          label={t("kind")}
          value={kind}
          choices={KINDS.map((value) => ({ value, label: t(`kind-${value}`) }))}
          onChange={(chosen) => set({ kind: chosen })}
        />
      </FieldRow>
      <Field label={t(`target-${kind}`)}>
        <Input className="code" placeholder={EXAMPLES[kind]} {...bind("target")} />
      </Field>
      {kind === "stdio" ? (
        <Field label={t("variables")} hint={t("variables-hint")}>
          <TextArea rows={2} spellCheck={false} className="code" {...bind("variables")} />
        </Field>
      ) : (
        <Field label={t("token")} hint={t("token-hint")}>
          <Input type="password" {...bind("token")} />
        </Field>
      )}
      {kind === "openapi" && (
        <>
          <FieldRow>
            <Field label={t("base-url")}>
              <Input placeholder={t("base-url-usual")} {...bind("baseUrl")} />
            </Field>
            <Field label={t("tags")}>
              <Input placeholder={t("tags-usual")} {...bind("tags")} />
            </Field>
          </FieldRow>
          <Checkbox checked={values.readsOnly} onChange={(readsOnly) => set({ readsOnly })}>
            {t("reads-only")}
          </Checkbox>
          <MoreFields label={t("access")}>
            <Field label={t("token-url")} hint={t("token-url-hint")}>
              <Input {...bind("tokenUrl")} />
            </Field>
            <FieldRow>
              <Field label={t("client-id")}>
                <Input {...bind("clientId")} />
              </Field>
              <Field label={t("scope")}>
                <Input {...bind("scope")} />
              </Field>
            </FieldRow>
            <Field label={t("certificate")} hint={t("certificate-hint")}>
              <Input {...bind("certificate")} />
            </Field>
          </MoreFields>
        </>
      )}
    </FormDialog>
  );
}
