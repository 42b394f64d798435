import { FileText } from "lucide-react";
import type { ReactNode } from "react";
import type { Report } from "@/api/generated";
import { Button } from "@/components/Button";
import { Markdown } from "@/components/Markdown";
import { common } from "@/lib/strings";
import { Card, type CardProps, SessionLink, useAnswer } from "./Card";
import { t } from "./strings";

/** The result of work that nobody watched. */
export function ReportCard({ item, report, aside }: CardProps & { report: Report }): ReactNode {
  const { sent, send } = useAnswer(item);
  const footer = (
    <div className="flex items-center gap-2">
      <p className="min-w-0 flex-1 truncate text-muted">
        {common(`status.${report.status}`)} · <SessionLink item={item} />
      </p>
      <Button disabled={sent} onClick={() => send({ kind: "acknowledged" })}>
        {t("report.read")}
      </Button>
    </div>
  );
  return (
    <Card icon={FileText} title={report.title} aside={aside} footer={footer}>
      <Markdown text={report.text} />
    </Card>
  );
}
