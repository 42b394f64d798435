import { Eye, Pencil, Plus, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { act, useOperation } from "@/api/client";
import type { Rule } from "@/api/generated";
import { Button, IconButton } from "@/components/Button";
import { Exact } from "@/components/Exact";
import { Row, Rows, Section } from "@/components/Page";
import { EmptyState, Loaded } from "@/components/States";
import { Badge } from "@/components/Status";
import { toast } from "@/components/Toasts";
import { common } from "@/lib/strings";
import { addRule, editRule } from "./RuleDialog";
import { describeScope } from "./scope";
import { t } from "./strings";

async function revoke({ id, effect, pattern, scope }: Rule): Promise<void> {
  if ((await act("rule/remove", { rule: id })) === undefined) return;
  toast(t("rule-revoked", { text: pattern.text }), {
    label: t("rule-undo"),
    run: () => act("rule/save", { effect, pattern, scope }),
  });
}

export function RuleSettings(): ReactNode {
  const rules = useOperation("rule/list", {}, { staleTime: 0 });
  const add = (
    <Button icon={Plus} onClick={() => editRule()}>
      {t("rule-add")}
    </Button>
  );
  return (
    <Section title={t("rules")} description={t("rules-hint")} action={add}>
      <Loaded query={rules}>{(list) => <RuleRows rules={list} empty={t("rules-empty")} />}</Loaded>
    </Section>
  );
}

/** The rules that reveal a file's secrets, under the words that say what is masked. */
export function RevealedFiles(): ReactNode {
  const rules = useOperation("rule/list", {}, { staleTime: 0 });
  const add = (
    <Button icon={Eye} onClick={() => addRule("reveal")}>
      {t("masked-reveal")}
    </Button>
  );
  return (
    <Section title={t("masked")} description={t("masked-hint")} action={add}>
      <Loaded query={rules}>
        {(list) => (
          <RuleRows
            rules={list.filter((rule) => rule.pattern.kind === "reveal")}
            empty={t("masked-empty")}
          />
        )}
      </Loaded>
    </Section>
  );
}

function RuleRows({ rules, empty }: { rules: Rule[]; empty: string }): ReactNode {
  if (rules.length === 0) return <EmptyState>{empty}</EmptyState>;
  return (
    <Rows>
      {rules.map((rule) => (
        <Row
          key={rule.id}
          title={
            <code className="code font-normal">
              <Exact text={rule.pattern.text} />
            </code>
          }
          description={`${common(`rule-${rule.pattern.kind}`)} · ${describeScope(rule.scope)}`}
        >
          <Badge tone={rule.effect === "allow" ? "done" : "failed"}>
            {t(`effect-${rule.effect}`)}
          </Badge>
          <IconButton icon={Pencil} label={t("rule-edit")} onClick={() => editRule(rule)} />
          <IconButton icon={Trash2} label={t("rule-revoke")} onClick={() => revoke(rule)} />
        </Row>
      ))}
    </Rows>
  );
}
