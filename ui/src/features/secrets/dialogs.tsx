import { type ReactNode, useState } from "react";
import { change, useOperation } from "@/api/client";
import type { Registry, VerifySecret } from "@/api/generated";
import { openDialog } from "@/components/Dialog";
import { Field, Input, SelectField } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import { useFields } from "@/lib/fields";
import { t } from "./strings";

const REGISTRIES: Registry[] = ["github", "gitlab", "forgejo", "npm"];

type Ask = (where: Omit<VerifySecret, "name">) => Promise<unknown>;

/** Without `name`, a new one. */
export function enterSecret(name?: string, onStored?: () => void): void {
  openDialog((close) => <SecretDialog known={name} onStored={onStored} onClose={close} />);
}

export function chooseRegistry(name: string, ask: Ask): void {
  openDialog((close) => <RegistryDialog name={name} ask={ask} onClose={close} />);
}

function SecretDialog(props: { known?: string; onStored?(): void; onClose(): void }): ReactNode {
  const { known, onStored, onClose } = props;
  const taken = useOperation("secret/list", {}).data ?? [];
  const { values, bind } = useFields({ name: known ?? "", value: "" });
  const name = known ?? values.name.trim();
  async function store(): Promise<void> {
    if (known === undefined && taken.includes(name)) throw new Error(t("taken", { name }));
    await change("secret/store", { name, value: values.value });
    onStored?.();
  }
  return (
    <FormDialog
      title={known === undefined ? t("add") : t("replace-title", { name })}
      ready={name !== "" && values.value.trim() !== ""}
      submit={store}
      onClose={onClose}
    >
      {known === undefined && (
        <Field label={t("name")} hint={t("name-hint")}>
          <Input autoFocus {...bind("name")} />
        </Field>
      )}
      <Field label={t("value")}>
        <Input autoFocus={known !== undefined} type="password" {...bind("value")} />
      </Field>
    </FormDialog>
  );
}

function RegistryDialog(props: { name: string; ask: Ask; onClose(): void }): ReactNode {
  const { name, ask, onClose } = props;
  const likely = REGISTRIES.find((registry) => name.toLowerCase().includes(registry));
  const [registry, setRegistry] = useState(likely ?? "github");
  const [url, setUrl] = useState("");
  return (
    <FormDialog
      title={t("registry-title", { name })}
      description={t("registry-hint")}
      verb={t("verify")}
      submit={() => ask({ registry, url: url.trim() || null })}
      onClose={onClose}
    >
      <SelectField
        label={t("registry")}
        value={registry}
        choices={REGISTRIES.map((value) => ({ value, label: t(`registry-${value}`) }))}
        onChange={setRegistry}
      />
      <Field label={t("url")} hint={t(registry === "github" ? "url-hint-github" : "url-hint")}>
        <Input value={url} onChange={(event) => setUrl(event.target.value)} />
      </Field>
    </FormDialog>
  );
}
