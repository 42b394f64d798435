import type { ReactNode } from "react";
import type { InboxItem } from "@/api/generated";
import { fromEngine } from "@/engine";
import { subjectOf } from "./ActionView";
import { ApprovalCard, titleOfApproval } from "./ApprovalCard";
import type { CardProps } from "./Card";
import { GateCard, titleOfGate } from "./GateCard";
import { OutcomeCard } from "./OutcomeCard";
import { QuestionCard } from "./QuestionCard";
import { ReportCard } from "./ReportCard";
import { t } from "./strings";

export function ItemCard(props: CardProps): ReactNode {
  const { request } = props.item;
  switch (request.kind) {
    case "approval":
      return <ApprovalCard {...props} approval={request} />;
    case "question":
      return <QuestionCard {...props} question={request} />;
    case "outcome":
      return <OutcomeCard {...props} doubt={request} />;
    case "gate":
      return <GateCard {...props} gate={request} />;
    case "report":
      return <ReportCard {...props} report={request} />;
  }
}

/** An item in one line, for a notification or a screen reader. */
export function summaryOf({ request, workspace }: InboxItem): string {
  switch (request.kind) {
    case "approval":
      return `${titleOfApproval(request)} ${subjectOf(request.action, workspace)}`;
    case "question":
      return request.text;
    case "outcome":
      return `${t("outcome")} ${request.subject}`;
    case "gate":
      return titleOfGate(request);
    case "report":
      return fromEngine(request.text).trim().split("\n")[0] || request.title;
  }
}
