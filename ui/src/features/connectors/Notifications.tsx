import { Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import { change, useOperation } from "@/api/client";
import { titleOf, useSessions } from "@/api/sessions";
import { setSetting, useSettings } from "@/api/settings";
import { Button, IconButton } from "@/components/Button";
import { openDialog } from "@/components/Dialog";
import { Field, Input, Select, SelectField } from "@/components/Form";
import { FieldRow, FormDialog } from "@/components/FormDialog";
import { Row, Rows, Section } from "@/components/Page";
import { Sentence } from "@/components/Sentence";
import { Badge } from "@/components/Status";
import { useFields } from "@/lib/fields";
import { localize } from "@/lib/localize";
import { common } from "@/lib/strings";
import { t } from "./strings";

const KINDS = ["webhook", "command", "session"] as const;

export function Notifications(): ReactNode {
  const targets = Object.entries(useSettings().notify ?? {});
  const status = useOperation("notify/status", {}, { staleTime: 0 }).data;
  const add = (
    <Button icon={Plus} onClick={() => openDialog((close) => <TargetDialog onClose={close} />)}>
      {t("notify-add")}
    </Button>
  );
  return (
    <Section title={t("notify")} description={t("notify-hint")} action={add}>
      <Rows>
        {targets.map(([name, { command, webhook, session }]) => {
          const progress = status?.targets.find((target) => target.name === name);
          const description = (
            <>
              {/* A webhook's path is often its secret. */}
              {command ??
                session ??
                webhook?.replace(/^(\w+:\/\/)(?:[^/]*@)?([^/?]+).+$/, "$1$2/…")}
              {progress?.error && <div className="text-failed">{localize(progress.error)}</div>}
            </>
          );
          return (
            <Row key={name} title={name} description={description}>
              {progress && <Badge>{t("notify-delivered", { count: progress.delivered })}</Badge>}
              {progress && progress.pending > 0 && (
                <Badge tone="needs">{t("notify-pending", { count: progress.pending })}</Badge>
              )}
              <IconButton
                icon={X}
                label={common("remove")}
                onClick={() => setSetting(["notify", name], null)}
              />
            </Row>
          );
        })}
      </Rows>
      {targets.length > 0 && status?.watching === false && (
        <p className="text-muted">
          <Sentence text={t("notify-idle")} />
        </p>
      )}
    </Section>
  );
}

function TargetDialog({ onClose }: { onClose(): void }): ReactNode {
  const sessions = useSessions().data ?? [];
  const { values, set, bind } = useFields({
    name: "",
    kind: "webhook" as (typeof KINDS)[number],
    target: "",
  });
  const { kind } = values;
  const name = values.name.trim();
  const target = values.target.trim() || (kind === "session" && sessions[0]?.id) || "";
  return (
    <FormDialog
      title={t("notify-add")}
      verb={common("add")}
      ready={name !== "" && target !== ""}
      submit={() => change("settings/set", { path: ["notify", name], value: { [kind]: target } })}
      onClose={onClose}
    >
      <FieldRow>
        <Field label={common("name")}>
          <Input autoFocus {...bind("name")} />
        </Field>
        <SelectField
          label={t("kind")}
          value={kind}
          choices={KINDS.map((value) => ({ value, label: t(`notify-${value}`) }))}
          onChange={(chosen) => set({ kind: chosen, target: "" })}
        />
      </FieldRow>
      <Field label={t(`notify-${kind}`)}>
        {kind === "session" ? (
          <Select
            label={t("notify-session")}
            value={target}
            choices={sessions.map((session) => ({ value: session.id, label: titleOf(session) }))}
            onChange={(chosen) => set({ target: chosen })}
          />
        ) : (
          <Input
            className="code"
            placeholder={kind === "webhook" ? "https://example.com/hook" : "./notify.sh"}
            {...bind("target")}
          />
        )}
      </Field>
    </FormDialog>
  );
}
