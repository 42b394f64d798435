import { CircleCheck, CircleDot, CircleMinus, CircleX } from "lucide-react";
import type { ReactNode } from "react";
import type { CommandRun, TaskDetail, Visit } from "@/api/generated";
import { Exact } from "@/components/Exact";
import { MoreFields } from "@/components/FormDialog";
import { PageLink } from "@/components/Link";
import { Row, Rows, Section } from "@/components/Page";
import { Sentence } from "@/components/Sentence";
import { Badge } from "@/components/Status";
import { columnName } from "@/lib/builtin";
import { formatTime } from "@/lib/format";
import { common } from "@/lib/strings";
import { t } from "./strings";

const MARKS = {
  open: [CircleDot, "text-accent"],
  passed: [CircleCheck, "text-done"],
  failed: [CircleX, "text-failed"],
  left: [CircleMinus, "text-muted"],
} as const;

function Mark({ of }: { of: keyof typeof MARKS }): ReactNode {
  const [Icon, tone] = MARKS[of];
  return <Icon role="img" aria-label={t(`visit-${of}`)} className={tone} />;
}

function markOf({ ended, passed }: Visit): keyof typeof MARKS {
  if (!ended) return "open";
  return passed === null ? "left" : passed ? "passed" : "failed";
}

/** Each stay in a column, and every command that ran. */
export function History({ detail: { task, commands } }: { detail: TaskDetail }): ReactNode {
  if (task.visits.length === 0) return null;
  return (
    <Section title={t("history")}>
      <Rows>
        {task.visits.map((visit) => (
          <Row
            key={`${visit.began} ${visit.column}`}
            icon={<Mark of={markOf(visit)} />}
            title={columnName(visit.column)}
            description={
              visit.text && (
                <span className="line-clamp-2">
                  <Sentence text={visit.text} />
                </span>
              )
            }
          >
            {visit.session && (
              <PageLink page="session" param={visit.session}>
                {common("transcript")}
              </PageLink>
            )}
            <span className="text-detail text-muted tabular-nums">{formatTime(visit.began)}</span>
          </Row>
        ))}
      </Rows>
      {commands.length > 0 && (
        <MoreFields label={t("commands", { count: commands.length })}>
          <ul>
            {commands.map((run) => (
              <Command key={`${run.time} ${run.command}`} run={run} />
            ))}
          </ul>
        </MoreFields>
      )}
    </Section>
  );
}

function Command({ run: { command, outcome, is_check, column } }: { run: CommandRun }): ReactNode {
  return (
    <li className="flex items-start gap-2.5 py-1 *:first:mt-0.5">
      <Mark of={outcome === null ? "open" : outcome === "ok" ? "passed" : "failed"} />
      <code className="code min-w-0 flex-1 wrap-anywhere">
        <Exact text={command} />
      </code>
      <Badge>{is_check ? t("commands-check") : columnName(column)}</Badge>
    </li>
  );
}
