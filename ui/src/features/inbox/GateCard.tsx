import { Stamp } from "lucide-react";
import type { ReactNode } from "react";
import type { HumanGate } from "@/api/generated";
import { titleOf } from "@/api/sessions";
import { Button } from "@/components/Button";
import { spelledOut } from "@/components/Exact";
import { Fact, Facts } from "@/components/Facts";
import { PageLink } from "@/components/Link";
import { Markdown } from "@/components/Markdown";
import { formatTime } from "@/lib/format";
import { localize } from "@/lib/localize";
import { Card, type CardProps, DenyForm, useAnswer } from "./Card";
import { t } from "./strings";
import { titleOfGate } from "./summary";

/** A task that goes on only if a person approves its next action. */
export function GateCard({ item, gate, aside, brief }: CardProps & { gate: HumanGate }): ReactNode {
  const { sent, send } = useAnswer(item);
  const footer = (
    <fieldset disabled={sent} className="flex min-w-0 flex-wrap items-center justify-end gap-2">
      <DenyForm verb={t("gate-deny")} onDeny={send} />
      <Button variant="filled" onClick={() => send({ kind: "allow" })}>
        {t("gate-approve")}
      </Button>
    </fieldset>
  );
  return (
    <Card icon={Stamp} title={titleOfGate(gate)} aside={aside} footer={footer}>
      {!brief && <Markdown text={spelledOut(localize(gate.text))} />}
      {brief && gate.handed_over?.length ? (
        <p className="wrap-anywhere">
          {t("gate-handed-over", { files: gate.handed_over.join(", ") })}
        </p>
      ) : null}
      {(!brief || gate.expires) && (
        <Facts>
          {!brief && (
            <Fact name={t("gate-card")}>
              <PageLink page="task" param={gate.task}>
                {titleOf({ title: item.session_title })}
              </PageLink>
            </Fact>
          )}
          {gate.expires && <Fact name={t("gate-expires")}>{formatTime(gate.expires)}</Fact>}
        </Facts>
      )}
    </Card>
  );
}
