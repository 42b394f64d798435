import { FileText } from "lucide-react";
import type { ReactNode } from "react";
import type { Report } from "@/api/generated";
import { useSession } from "@/api/sessions";
import { Button } from "@/components/Button";
import { PageLink } from "@/components/Link";
import { Markdown } from "@/components/Markdown";
import { localize } from "@/lib/localize";
import { common } from "@/lib/strings";
import { Card, type CardProps, useAnswer } from "./Card";
import { t } from "./strings";

/** The result of work that nobody watched. */
export function ReportCard({ item, report, aside }: CardProps & { report: Report }): ReactNode {
  const { sent, send } = useAnswer(item);
  const { purpose } = useSession(item.session).data ?? {};
  const footer = (
    <div className="flex items-center gap-2">
      <p className="min-w-0 flex-1 truncate text-muted">
        {common(`status-${report.status}`)} ·{" "}
        {purpose?.kind === "task" ? (
          <PageLink page="task" param={purpose.task}>
            {t("gate-card")}
          </PageLink>
        ) : (
          <PageLink page="session" param={item.session}>
            {common("transcript")}
          </PageLink>
        )}
      </p>
      <Button disabled={sent} onClick={() => send({ kind: "acknowledged" })}>
        {t("report-read")}
      </Button>
    </div>
  );
  return (
    <Card icon={FileText} title={report.title} aside={aside} footer={footer}>
      <Markdown text={localize(report.text)} />
    </Card>
  );
}
