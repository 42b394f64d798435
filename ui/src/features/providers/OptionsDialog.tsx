import { type ReactNode, useId, useState } from "react";
import { useChange, useOperation } from "@/api/client";
import type { OAuthSettings, Provider } from "@/api/generated";
import { useSettings } from "@/api/settings";
import { Button } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Field, Form, Input } from "@/components/Form";
import { NumberSetting, SettingInput } from "@/components/SettingInput";
import { ErrorText } from "@/components/States";
import { localize } from "@/lib/localize";
import { t } from "./strings";

const GRID = "grid gap-3 sm:grid-cols-2";
const OAUTH_FIELDS = ["client_id", "token_url", "authorize_url", "device_url", "scopes"] as const;

export function editOptions(provider: string, onDone?: () => void): void {
  openDialog((close) => <OptionsDialog id={provider} onDone={onDone} onClose={close} />);
}

function OptionsDialog(props: { id: string; onDone?(): void; onClose(): void }): ReactNode {
  const { id, onDone, onClose } = props;
  const provider = useOperation("provider/list", {}).data?.find((it) => it.id === id);
  const oauth = useSettings().providers?.[id]?.oauth;
  if (!provider) return null;
  function finish(): void {
    onClose();
    onDone?.();
  }
  return (
    <Dialog calm title={provider.name} description={t("options-saved")} onClose={onClose}>
      <Fields provider={provider} />
      {provider.problem && <p className="text-needs wrap-anywhere">{localize(provider.problem)}</p>}
      <details open={Boolean(oauth)} className="border-t pt-3">
        <summary className="cursor-default font-medium">{t("options-oauth")}</summary>
        <OAuthForm key={JSON.stringify(oauth)} id={id} saved={oauth} />
      </details>
      <DialogActions>
        <Button variant="filled" onClick={finish}>
          {t("done")}
        </Button>
      </DialogActions>
    </Dialog>
  );
}

function Fields({ provider }: { provider: Provider }): ReactNode {
  const { id, protocol, regions } = provider;
  const own = useSettings().providers?.[id] ?? {};
  const knownRegions = useId();
  const text = (key: "region" | "project" | "profile" | "credentials_file" | "api_key_env") => ({
    path: ["providers", id, key],
    value: own[key],
  });
  const limit = (key: "concurrency" | "requests_per_minute" | "idle_timeout_ms") => ({
    path: ["providers", id, key],
    value: own[key],
    least: 1,
    className: "text-left!",
  });
  return (
    <div className={GRID}>
      {regions.length > 0 && (
        <Field label={t("region")}>
          <SettingInput
            {...text("region")}
            list={knownRegions}
            placeholder={provider.region ?? ""}
          />
          <datalist id={knownRegions}>
            {regions.map((region) => (
              <option key={region} value={region} />
            ))}
          </datalist>
        </Field>
      )}
      {provider.needs_project && (
        <Field label={t("project")} hint={t("project-hint")}>
          <SettingInput {...text("project")} />
        </Field>
      )}
      {protocol === "bedrock" && (
        <Field label={t("profile")}>
          <SettingInput {...text("profile")} placeholder="default" />
        </Field>
      )}
      {protocol === "vertex" && (
        <Field label={t("credentials")} hint={t("credentials-hint")}>
          <SettingInput {...text("credentials_file")} />
        </Field>
      )}
      <Field label={t("variable")} hint={t("variable-hint")}>
        <SettingInput {...text("api_key_env")} placeholder={provider.key_variables[0]} />
      </Field>
      <Field label={t("idle")} hint={t("idle-hint")}>
        <NumberSetting {...limit("idle_timeout_ms")} placeholder={t("usual")} />
      </Field>
      <Field label={t("concurrency")}>
        <NumberSetting {...limit("concurrency")} placeholder={t("unlimited")} />
      </Field>
      <Field label={t("rate")} hint={t("rate-hint")}>
        <NumberSetting {...limit("requests_per_minute")} placeholder={t("unlimited")} />
      </Field>
    </div>
  );
}

/** Saved as one, since half a client is no valid setting. */
function OAuthForm({ id, saved }: { id: string; saved?: OAuthSettings | null }): ReactNode {
  const [typed, setTyped] = useState({ ...saved, scopes: saved?.scopes?.join(" ") });
  const save = useChange("settings/set");
  const path = ["providers", id, "oauth"];
  const filled = Object.entries(typed).flatMap(([key, text]) => {
    const value = typeof text === "string" ? text.trim() : text;
    return value ? [[key, key === "scopes" ? String(value).split(/[\s,]+/) : value]] : [];
  });
  const value: Partial<OAuthSettings> = Object.fromEntries(filled);
  const complete = value.client_id && value.token_url && (value.authorize_url ?? value.device_url);
  return (
    <Form className="flex flex-col gap-3 pt-1" onSubmit={() => save.mutate({ path, value })}>
      <p className="text-muted">{t("oauth-hint")}</p>
      <div className={GRID}>
        {OAUTH_FIELDS.map((key) => (
          <Field key={key} label={t(`oauth-${key}`)}>
            <Input
              value={typed[key] ?? ""}
              onChange={(event) => setTyped({ ...typed, [key]: event.target.value })}
            />
          </Field>
        ))}
      </div>
      <ErrorText error={save.error} />
      <div className="flex gap-2">
        <Button type="submit" disabled={!complete} busy={save.isPending}>
          {t("oauth-save")}
        </Button>
        {saved && (
          <Button variant="ghost" onClick={() => save.mutate({ path, value: null })}>
            {t("oauth-remove")}
          </Button>
        )}
      </div>
    </Form>
  );
}
