import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { call, change } from "@/api/client";
import { ApiError } from "@/api/error";
import type { Provider } from "@/api/generated";
import { useSettings } from "@/api/settings";
import { Button } from "@/components/Button";
import { Dialog, DialogActions } from "@/components/Dialog";
import { Field, Form, Input, SelectField } from "@/components/Form";
import { ErrorText } from "@/components/States";
import { common } from "@/lib/strings";
import { editOptions } from "./OptionsDialog";
import { signIn } from "./SignInDialog";
import { t } from "./strings";

type KeyDialogProps = {
  provider: Provider;
  /** A name, or empty to ask for the name of a new one. Without it, the main account. */
  account?: string;
  /** Called when there is no default model yet. */
  onSaved(provider: Provider): void;
  onClose(): void;
};

export function KeyDialog({ provider, account, onSaved, onClose }: KeyDialogProps): ReactNode {
  const { id, name, key, key_variables, regions, accounts, protocol } = provider;
  const settings = useSettings();
  const isNew = account === "";
  const regionBefore = accounts.find((it) => it.name === account)?.region ?? provider.region;
  const [title, setTitle] = useState(account);
  const [value, setValue] = useState("");
  const [region, setRegion] = useState(regionBefore ?? regions[0] ?? "");
  const [project, setProject] = useState(settings.providers?.[id]?.project ?? "");
  const asksProject = provider.needs_project && account === undefined;
  const reference = { provider: id, account: title?.trim() };
  const done = (): void => (settings.roles?.default?.length ? onClose() : onSaved(provider));

  async function saveAccount(key?: string): Promise<void> {
    if (isNew && accounts.some((it) => it.name === reference.account)) {
      throw new Error(t("account-taken", { name: reference.account ?? "" }));
    }
    if (asksProject)
      await change("settings/set", { path: ["providers", id, "project"], value: project.trim() });
    await change("account/save", {
      ...reference,
      key,
      region: region === regionBefore ? null : region || null,
    });
  }

  const save = useMutation({
    async mutationFn() {
      await saveAccount(value.trim());
      if (account !== undefined) return;
      // Not every provider lists its models, so only a refusal counts against the key.
      await call("provider/models", { provider: id }).catch((error) => {
        if (error instanceof ApiError && error.code === "bad_key") throw error;
      });
    },
    onSuccess: done,
  });
  const browse = useMutation({
    mutationFn: () => saveAccount(),
    onSuccess: () => signIn(reference, name, done),
  });

  const variable = account === undefined ? key_variables[0] : undefined;
  const hint =
    variable && t(key === "environment" ? "key-overridden" : "key-alternative", { variable });
  const complete = reference.account !== "" && (!asksProject || project.trim() !== "");
  const heading = isNew ? t("account-title", { name }) : t("key-title", { name: account ?? name });
  return (
    <Dialog title={heading} description={t("key-kept")} onClose={onClose}>
      <Form className="flex flex-col gap-3" onSubmit={save.mutate}>
        {isNew && (
          <Field label={t("account")} hint={t("account-hint")}>
            <Input autoFocus value={title} onChange={(event) => setTitle(event.target.value)} />
          </Field>
        )}
        <Field label={t("key")} hint={hint}>
          <Input
            autoFocus={!isNew}
            type="password"
            value={value}
            onChange={(event) => setValue(event.target.value)}
          />
        </Field>
        {regions.length > 1 && (
          <SelectField
            label={t("region")}
            value={region}
            choices={[...new Set([...regions, region])].map((value) => ({ value, label: value }))}
            onChange={setRegion}
          />
        )}
        {asksProject && (
          <Field label={t("project")} hint={t("project-hint")}>
            <Input value={project} onChange={(event) => setProject(event.target.value)} />
          </Field>
        )}
        <ErrorText error={save.error ?? browse.error} />
        <DialogActions>
          <span className="mr-auto flex gap-2">
            {provider.sign_in && (
              <Button disabled={!complete} busy={browse.isPending} onClick={() => browse.mutate()}>
                {t("sign-in")}
              </Button>
            )}
            {(protocol === "vertex" || protocol === "bedrock") && account === undefined && (
              <Button onClick={() => editOptions(id, done)}>{t("key-cloud-use")}</Button>
            )}
          </span>
          <Button onClick={onClose}>{common("cancel")}</Button>
          <Button
            type="submit"
            variant="filled"
            disabled={!value.trim() || !complete}
            busy={save.isPending}
          >
            {t("connect")}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
