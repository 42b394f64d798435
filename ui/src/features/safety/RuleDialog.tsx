import { type ReactNode, useState } from "react";
import { useChange, useOperation } from "@/api/client";
import type { Rule, RuleEffect, RuleKind, RuleScope } from "@/api/generated";
import { Button } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Field, Form, Input, Select } from "@/components/Form";
import { ErrorText } from "@/components/States";
import { common } from "@/lib/strings";
import { describeScope, scopeId } from "./scope";
import { t } from "./strings";

const EFFECTS: RuleEffect[] = ["allow", "deny"];
const KINDS: RuleKind[] = ["command", "unconfined", "host", "write", "tool"];
const EVERYWHERE: RuleScope = { kind: "everywhere" };

export function editRule(rule?: Rule): void {
  openDialog((close) => <RuleDialog rule={rule} onClose={close} />);
}

function RuleDialog({ rule, onClose }: { rule?: Rule; onClose(): void }): ReactNode {
  const [effect, setEffect] = useState(rule?.effect ?? "allow");
  const [kind, setKind] = useState(rule?.pattern.kind ?? "command");
  const [text, setText] = useState(rule?.pattern.text ?? "");
  const [scope, setScope] = useState(rule?.scope ?? EVERYWHERE);
  const { data: workspaces = [] } = useOperation("workspace/list", {});
  const save = useChange("rule/save");
  const offered = [
    EVERYWHERE,
    ...workspaces.map(({ path }): RuleScope => ({ kind: "workspace", workspace: path })),
    rule?.scope ?? EVERYWHERE,
  ];
  const scopes = new Map(offered.map((each) => [scopeId(each), each]));

  const submit = (): void =>
    save.mutate(
      { id: rule?.id, effect, pattern: { kind, text: text.trim() }, scope },
      { onSuccess: onClose },
    );
  return (
    <Dialog title={t(rule ? "rule.edit" : "rule.add")} onClose={onClose}>
      <Form className="flex flex-col gap-3" onSubmit={submit}>
        <div className="grid grid-cols-[1fr_2fr] gap-3">
          <Field label={t("rule.effect")}>
            <Select
              label={t("rule.effect")}
              value={effect}
              choices={EFFECTS.map((value) => ({ value, label: t(`effect.${value}`) }))}
              onChange={setEffect}
            />
          </Field>
          <Field label={t("rule.kind")}>
            <Select
              label={t("rule.kind")}
              value={kind}
              choices={KINDS.map((value) => ({ value, label: common(`rule.${value}`) }))}
              onChange={setKind}
            />
          </Field>
        </div>
        <Field label={t("rule.pattern")} hint={t(`kind.${kind}.hint`)}>
          <Input
            autoFocus
            className="code"
            value={text}
            onChange={(event) => setText(event.target.value)}
          />
        </Field>
        <Field label={t("rule.scope")}>
          <Select
            label={t("rule.scope")}
            value={scopeId(scope)}
            choices={[...scopes].map(([value, each]) => ({ value, label: describeScope(each) }))}
            onChange={(id) => setScope(scopes.get(id) ?? scope)}
          />
        </Field>
        <ErrorText error={save.error} />
        <DialogActions>
          <Button onClick={onClose}>{common("cancel")}</Button>
          <Button type="submit" variant="filled" disabled={!text.trim()} busy={save.isPending}>
            {common("save")}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
