import { CircleHelp } from "lucide-react";
import type { ReactNode } from "react";
import type { UnknownOutcome } from "@/api/generated";
import { Button } from "@/components/Button";
import { Exact } from "@/components/Exact";
import { Card, type CardProps, useAnswer } from "./Card";
import { t } from "./strings";

/** Asks what became of a call that was cut off, and could have reached outside the workspace. */
export function OutcomeCard({
  item,
  doubt,
  aside,
}: CardProps & { doubt: UnknownOutcome }): ReactNode {
  const { sent, send } = useAnswer(item);
  const footer = (
    <fieldset disabled={sent} className="flex min-w-0 flex-wrap justify-end gap-2">
      <Button onClick={() => send({ kind: "resolved", done: false })}>{t("outcome-no")}</Button>
      <Button onClick={() => send({ kind: "resolved", done: true })}>{t("outcome-yes")}</Button>
    </fieldset>
  );
  return (
    <Card icon={CircleHelp} title={t("outcome")} aside={aside} footer={footer}>
      <pre className="code rounded-control bg-panel px-3 py-2 whitespace-pre-wrap wrap-anywhere">
        <Exact text={doubt.subject} />
      </pre>
      <p className="text-muted">{t("outcome-hint")}</p>
    </Card>
  );
}
