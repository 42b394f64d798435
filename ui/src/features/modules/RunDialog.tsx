import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { change } from "@/api/client";
import type { ModelChoice, ModuleInfo, ModuleRun } from "@/api/generated";
import { navigate } from "@/app/navigation";
import { Button } from "@/components/Button";
import { CodeBlock } from "@/components/Code";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Field, Form, Input, Segmented, Select, TextArea } from "@/components/Form";
import { ErrorText } from "@/components/States";
import { Badge } from "@/components/Status";
import { formatShare } from "@/lib/format";
import { localize } from "@/lib/localize";
import { reveal } from "@/lib/scrollable";
import { type FormField, FREE_TEXT, fieldsOf, inputOf, parse, record } from "./fields";
import { t } from "./strings";

const MODES = ["form", "json"] as const;

/** With a `text`, it runs at once. */
type Request = { workspace: string; module: ModuleInfo; model?: ModelChoice | null; text?: string };

export function openModule(request: Request): void {
  openDialog((close) => <RunDialog {...request} onClose={close} />);
}

function RunDialog({
  workspace,
  module,
  model,
  text,
  onClose,
}: Request & { onClose(): void }): ReactNode {
  const fields = fieldsOf(module.input);
  const [mode, setMode] = useState<(typeof MODES)[number]>("form");
  const [typed, setTyped] = useState<Record<string, string>>(text ? { [FREE_TEXT]: text } : {});
  const [json, setJson] = useState("{}");
  const run = useMutation({
    mutationFn: (input: () => unknown) =>
      change("module/run", { workspace, name: module.name, model, input: input() }),
  });
  const unsent = useRef(text);
  useEffect(() => {
    const first = unsent.current;
    unsent.current = undefined;
    if (first) run.mutate(() => first);
  }, [run.mutate]);

  return (
    <Dialog wide title={module.name} description={module.responsibility} onClose={onClose}>
      <Form
        className="flex flex-col gap-4"
        onSubmit={() =>
          run.mutate(() => (mode === "form" ? inputOf(fields, typed) : parse(t("json"), json)))
        }
      >
        {mode === "json" ? (
          <TextArea
            aria-label={t("json")}
            rows={8}
            className="code"
            value={json}
            onChange={({ target }) => setJson(target.value)}
          />
        ) : (
          fields.map((field) => (
            <Control
              key={field.name}
              field={field}
              value={typed[field.name] ?? ""}
              onChange={(value) => setTyped({ ...typed, [field.name]: value })}
            />
          ))
        )}
        <ErrorText error={run.error} />
        <div className="flex justify-between gap-2">
          <Segmented
            label={t("input-mode")}
            value={mode}
            choices={MODES.map((value) => ({ value, label: t(`mode-${value}`) }))}
            onChange={setMode}
          />
          <Button type="submit" variant="filled" busy={run.isPending}>
            {t("run")}
          </Button>
        </div>
      </Form>
      {run.data && <Result run={run.data} onClose={onClose} />}
    </Dialog>
  );
}

function Control(props: {
  field: FormField;
  value: string;
  onChange(value: string): void;
}): ReactNode {
  const { field, value, onChange } = props;
  const name = field.name === FREE_TEXT ? t("free-text") : field.name;
  const label = field.required ? t("required", { name }) : name;
  const how = (field.control === "lines" || field.control === "json") && t(`hint-${field.control}`);
  const choices = field.choices.map((choice) => ({
    value: JSON.stringify(choice),
    label: typeof choice === "boolean" ? t(choice ? "yes" : "no") : String(choice),
  }));
  return (
    <Field label={label} hint={[field.description, how].filter(Boolean).join(" · ")}>
      {field.control === "choice" ? (
        <Select
          label={label}
          value={value}
          choices={[{ value: "", label: t("unset") }, ...choices]}
          onChange={onChange}
        />
      ) : field.control === "number" ? (
        <Input
          inputMode="decimal"
          value={value}
          onChange={({ target }) => onChange(target.value)}
        />
      ) : (
        <TextArea
          rows={Math.min(8, value.split("\n").length)}
          value={value}
          onChange={({ target }) => onChange(target.value)}
        />
      )}
    </Field>
  );
}

function Result({
  run: { envelope, session },
  onClose,
}: {
  run: ModuleRun;
  onClose(): void;
}): ReactNode {
  const { ok, meta, data, error, partial_data } = record(envelope);
  const { confidence, risk, explain } = record(meta);
  const payload = data ?? partial_data;
  function open(id: string): void {
    onClose();
    navigate("session", id);
  }
  return (
    <section ref={reveal} aria-label={t("result")} className="flex flex-col gap-2 border-t pt-4">
      {ok ? (
        <>
          <div className="flex gap-1.5">
            <Badge tone="done">{t("confidence", { share: formatShare(Number(confidence)) })}</Badge>
            <Badge tone={risk === "high" ? "needs" : "muted"}>
              {t("risk", { risk: String(risk) })}
            </Badge>
          </div>
          <p className="wrap-anywhere">{String(explain)}</p>
        </>
      ) : (
        <ErrorText error={`${record(error).code}: ${localize(String(record(error).message))}`} />
      )}
      {payload !== undefined && (
        <CodeBlock language="json" code={JSON.stringify(payload, null, 2)} />
      )}
      {session && (
        <DialogActions>
          <Button variant="ghost" onClick={() => open(session)}>
            {t("session")}
          </Button>
        </DialogActions>
      )}
    </section>
  );
}
