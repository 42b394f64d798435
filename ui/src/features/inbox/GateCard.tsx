import { Stamp } from "lucide-react";
import type { ReactNode } from "react";
import type { HumanGate } from "@/api/generated";
import { Button } from "@/components/Button";
import { Exact } from "@/components/Exact";
import { formatTime } from "@/lib/format";
import { Card, type CardProps, DenyForm, Fact, Facts, SessionLink, useAnswer } from "./Card";
import { t } from "./strings";

/** A task that goes on only if a person approves its next action. */
export function GateCard({ item, gate, aside }: CardProps & { gate: HumanGate }): ReactNode {
  const { sent, send } = useAnswer(item);
  const footer = (
    <fieldset disabled={sent} className="flex min-w-0 flex-wrap items-center justify-end gap-2">
      <DenyForm onDeny={send} />
      <Button variant="filled" onClick={() => send({ kind: "allow" })}>
        {t("gate.approve")}
      </Button>
    </fieldset>
  );
  return (
    <Card icon={Stamp} title={t("gate", { action: gate.action })} aside={aside} footer={footer}>
      <p className="whitespace-pre-wrap wrap-anywhere">
        <Exact text={gate.text} />
      </p>
      <Facts>
        <Fact name={t("who")}>
          <SessionLink item={item} />
        </Fact>
        {gate.expires && <Fact name={t("gate.expires")}>{formatTime(gate.expires)}</Fact>}
      </Facts>
    </Card>
  );
}
