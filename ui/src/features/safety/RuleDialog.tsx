import { type ReactNode, useState } from "react";
import { change, useOperation } from "@/api/client";
import type { Rule, RuleEffect, RuleKind, RuleScope } from "@/api/generated";
import { openDialog } from "@/components/Dialog";
import { Field, Input, SelectField } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import { common } from "@/lib/strings";
import { describeScope, scopeId } from "./scope";
import { t } from "./strings";

const EFFECTS: RuleEffect[] = ["allow", "deny"];
const KINDS: RuleKind[] = [
  "command",
  "unconfined",
  "host",
  "port",
  "remote",
  "write",
  "unsaved",
  "reveal",
  "tool",
];
const EVERYWHERE: RuleScope = { kind: "everywhere" };

export function editRule(rule?: Rule): void {
  openDialog((close) => <RuleDialog rule={rule} onClose={close} />);
}

export function addRule(kind: RuleKind): void {
  openDialog((close) => <RuleDialog firstKind={kind} onClose={close} />);
}

function RuleDialog(props: { rule?: Rule; firstKind?: RuleKind; onClose(): void }): ReactNode {
  const { rule, firstKind = "command", onClose } = props;
  const [effect, setEffect] = useState(rule?.effect ?? "allow");
  const [kind, setKind] = useState(rule?.pattern.kind ?? firstKind);
  const [text, setText] = useState(rule?.pattern.text ?? "");
  const [scope, setScope] = useState(rule?.scope ?? EVERYWHERE);
  const { data: workspaces = [] } = useOperation("workspace/list", {});
  const offered = [
    EVERYWHERE,
    ...workspaces.map(({ path }): RuleScope => ({ kind: "workspace", workspace: path })),
    rule?.scope ?? EVERYWHERE,
  ];
  const scopes = new Map(offered.map((each) => [scopeId(each), each]));

  const save = () =>
    change("rule/save", { id: rule?.id, effect, pattern: { kind, text: text.trim() }, scope });
  return (
    <FormDialog
      title={t(rule ? "rule-edit" : "rule-add")}
      ready={text.trim() !== ""}
      submit={save}
      onClose={onClose}
    >
      <div className="grid grid-cols-[1fr_2fr] gap-3">
        <SelectField
          label={t("rule-effect")}
          value={effect}
          choices={EFFECTS.map((value) => ({ value, label: t(`effect-${value}`) }))}
          onChange={setEffect}
        />
        <SelectField
          label={t("rule-kind")}
          value={kind}
          choices={KINDS.map((value) => ({ value, label: common(`rule-${value}`) }))}
          onChange={setKind}
        />
      </div>
      <Field label={t("rule-pattern")} hint={t(`kind-${kind}-hint`)}>
        <Input
          autoFocus
          className="code"
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
      </Field>
      <SelectField
        label={t("rule-scope")}
        value={scopeId(scope)}
        choices={[...scopes].map(([value, each]) => ({ value, label: describeScope(each) }))}
        onChange={(id) => setScope(scopes.get(id) ?? scope)}
      />
    </FormDialog>
  );
}
