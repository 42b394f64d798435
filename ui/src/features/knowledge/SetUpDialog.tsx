import { keepPreviousData } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { change, useChange, useOperation } from "@/api/client";
import type { SetupStep, TemplateLanguage } from "@/api/generated";
import { Button } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Checkbox, Segmented } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import { ErrorText, Loaded } from "@/components/States";
import { language as spoken } from "@/lib/i18n";
import { scrollable } from "@/lib/scrollable";
import { common } from "@/lib/strings";
import { t } from "./strings";

const HOSTS = {
  cursor: "Cursor",
  claude: "Claude Code",
  codex: "Codex",
  windsurf: "Windsurf",
  roo: "Roo Code",
  gemini: "Gemini CLI",
  aider: "Aider",
  copilot: "Copilot",
  continue: "Continue",
  cline: "Cline",
  "amazon-q": "Amazon Q",
};
const LANGUAGES: TemplateLanguage[] = ["en", "zh"];

type Props = { workspace: string; onClose(): void };

export function openSetUp(workspace: string): void {
  openDialog((close) => <SetUp workspace={workspace} onClose={close} />);
}

function changes(steps: SetupStep[] = []): boolean {
  return steps.some(({ action }) => action !== "keep");
}

function SetUp({ workspace, onClose }: Props): ReactNode {
  const [language, setLanguage] = useState(LANGUAGES.find((each) => each === spoken) ?? "en");
  const [hosts, setHosts] = useState<string[]>([]);
  const asked = { workspace, language, hosts };
  const preview = useOperation("knowledge/set_up", asked, {
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const last = useOperation("knowledge/roll_back", { workspace }, { gcTime: 0 });
  const apply = useChange("knowledge/set_up");
  return (
    <Dialog title={t("set-up-title")} description={t("set-up-hint")} onClose={onClose}>
      <div>
        <Segmented
          label={t("set-up-language")}
          value={language}
          choices={LANGUAGES.map((value) => ({ value, label: t(`language-${value}`) }))}
          onChange={setLanguage}
        />
      </div>
      <fieldset className="grid grid-cols-3">
        <legend className="font-medium">{t("set-up-hosts")}</legend>
        {Object.entries(HOSTS).map(([host, name]) => (
          <Checkbox
            key={host}
            checked={hosts.includes(host)}
            onChange={(on) => setHosts(on ? [...hosts, host] : hosts.filter((it) => it !== host))}
          >
            {name}
          </Checkbox>
        ))}
      </fieldset>
      <Loaded query={preview}>{(steps) => <Steps steps={steps} />}</Loaded>
      <ErrorText error={apply.error} />
      <DialogActions>
        {last.isSuccess && (
          <Button
            variant="ghost"
            className="mr-auto"
            onClick={() =>
              openDialog((close) => (
                <RollBack workspace={workspace} steps={last.data} onClose={close} />
              ))
            }
          >
            {t("roll-back-open")}
          </Button>
        )}
        <Button onClick={onClose}>{common("cancel")}</Button>
        <Button
          variant="filled"
          busy={apply.isPending}
          disabled={preview.isPlaceholderData || !changes(preview.data)}
          onClick={() => apply.mutate({ ...asked, apply: true }, { onSuccess: onClose })}
        >
          {t("set-up-apply")}
        </Button>
      </DialogActions>
    </Dialog>
  );
}

function RollBack({ workspace, steps, onClose }: Props & { steps: SetupStep[] }): ReactNode {
  return (
    <FormDialog
      grave
      title={t("roll-back-title")}
      verb={t("roll-back-apply")}
      submit={() => change("knowledge/roll_back", { workspace, apply: true })}
      onClose={onClose}
    >
      <Steps steps={steps} />
    </FormDialog>
  );
}

function Steps({ steps }: { steps: SetupStep[] }): ReactNode {
  if (steps.length === 0) return <p className="text-muted">{t("set-up-nothing")}</p>;
  return (
    <ul
      aria-label={t("preview")}
      ref={scrollable}
      className="max-h-48 shrink-0 divide-y overflow-y-auto border-y"
    >
      {steps.map(({ path, action }) => (
        <li key={path} className="flex items-center gap-2 py-1">
          <span className="code flex-1 wrap-anywhere">{path}</span>
          <span className="text-detail text-muted">{t(`action-${action}`)}</span>
        </li>
      ))}
    </ul>
  );
}
