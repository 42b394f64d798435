import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { call, change } from "@/api/client";
import { ApiError } from "@/api/error";
import type { Provider } from "@/api/generated";
import { useSettings } from "@/api/settings";
import { Button } from "@/components/Button";
import { Dialog, DialogActions } from "@/components/Dialog";
import { Field, Form, Input } from "@/components/Form";
import { ErrorText } from "@/components/States";
import { common } from "@/lib/strings";
import { t } from "./strings";

type KeyDialogProps = {
  provider: Provider;
  /** Called when there is no default model yet. */
  onSaved(provider: Provider): void;
  onClose(): void;
};

export function KeyDialog({ provider, onSaved, onClose }: KeyDialogProps): ReactNode {
  const { id, name, key, key_variables } = provider;
  const [value, setValue] = useState("");
  const hasModel = Boolean(useSettings().roles?.default?.length);
  const save = useMutation({
    async mutationFn() {
      await change("secret/store", { name: id, value: value.trim() });
      // Not every provider lists its models, so only a refusal counts against the key.
      await call("provider/models", { provider: id }).catch((error) => {
        if (error instanceof ApiError && error.code === "bad_key") throw error;
      });
    },
    onSuccess: () => (hasModel ? onClose() : onSaved(provider)),
  });
  const variable = key_variables[0];
  const hint =
    variable && t(key === "environment" ? "key.overridden" : "key.alternative", { variable });
  return (
    <Dialog title={t("key.title", { name })} description={t("key.kept")} onClose={onClose}>
      <Form className="flex flex-col gap-3" onSubmit={save.mutate}>
        <Field label={t("key")} hint={hint}>
          <Input
            autoFocus
            type="password"
            value={value}
            onChange={(event) => setValue(event.target.value)}
          />
        </Field>
        <ErrorText error={save.error} />
        <DialogActions>
          <Button onClick={onClose}>{common("cancel")}</Button>
          <Button type="submit" variant="filled" disabled={!value.trim()} busy={save.isPending}>
            {t("connect")}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
