import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { ScrollText } from "lucide-react";
import { type ReactNode, useState } from "react";
import { call, useOperation } from "@/api/client";
import type { AuditEntry, AuditQuery, Decision } from "@/api/generated";
import { titleOf } from "@/api/sessions";
import { asChoices } from "@/api/workspaces";
import { href, navigate } from "@/app/navigation";
import { Button } from "@/components/Button";
import { Exact } from "@/components/Exact";
import { Input, Segmented, Select } from "@/components/Form";
import { PageBody, PageHeader, Rows } from "@/components/Page";
import { EmptyState, Loaded } from "@/components/States";
import { Badge, type Tone } from "@/components/Status";
import { formatTime } from "@/lib/format";
import { localize } from "@/lib/localize";
import { scrollable } from "@/lib/scrollable";
import { common } from "@/lib/strings";
import { relativePath } from "@/lib/text";
import { t } from "./strings";

const PAGE = 100;
const DECISIONS: Decision[] = ["allow", "ask", "deny"];
const TONES: Record<Decision, Tone> = { allow: "muted", ask: "needs", deny: "failed" };

/** The gate's decisions, of one session or of all. */
export function AuditPage({ param: session }: { param?: string }): ReactNode {
  const [chosen, setChosen] = useState<AuditQuery>({});
  const filters = { ...chosen, session };
  const audit = useInfiniteQuery({
    queryKey: ["audit/list", filters],
    queryFn: ({ pageParam: before }) => call("audit/list", { ...filters, before, limit: PAGE }),
    initialPageParam: undefined as number | undefined,
    getNextPageParam: (last) => last[PAGE - 1]?.cursor,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const filtered = Object.values(chosen).some(Boolean);
  return (
    <>
      <PageHeader title={t("audit")}>
        {session && (
          <Button variant="ghost" onClick={() => navigate("audit")}>
            {t("audit-sessions")}
          </Button>
        )}
      </PageHeader>
      <PageBody wide>
        <div className="flex flex-1 flex-col gap-4">
          <Filters chosen={chosen} onChange={(changes) => setChosen({ ...chosen, ...changes })} />
          <Loaded query={audit}>
            {({ pages }) =>
              pages[0]?.length ? (
                <Rows>
                  {pages.flat().map((entry) => (
                    <Entry key={entry.cursor} entry={entry} />
                  ))}
                </Rows>
              ) : (
                <EmptyState icon={ScrollText}>
                  {filtered ? common("no-match") : t("audit-empty")}
                </EmptyState>
              )
            }
          </Loaded>
          {audit.hasNextPage && (
            <Button
              className="self-center"
              busy={audit.isFetchingNextPage}
              onClick={() => audit.fetchNextPage()}
            >
              {t("audit-older")}
            </Button>
          )}
        </div>
      </PageBody>
    </>
  );
}

function Filters(props: { chosen: AuditQuery; onChange(changes: AuditQuery): void }): ReactNode {
  const { chosen, onChange } = props;
  const { data: workspaces = [] } = useOperation("workspace/list", {});
  return (
    <div className="flex flex-wrap gap-2">
      <Input
        aria-label={t("audit-search")}
        placeholder={t("audit-search")}
        className="flex-1 basis-56"
        value={chosen.text ?? ""}
        onChange={(event) => onChange({ text: event.target.value || null })}
      />
      <Select
        label={t("audit-workspace")}
        value={chosen.workspace ?? ""}
        choices={[{ value: "", label: t("audit-workspaces") }, ...asChoices(workspaces)]}
        onChange={(workspace) => onChange({ workspace: workspace || null })}
      />
      <Segmented<Decision | "all">
        label={t("audit-decision")}
        value={chosen.decision ?? "all"}
        choices={[
          { value: "all", label: t("audit-all") },
          ...DECISIONS.map((value) => ({ value, label: t(`decision-${value}`) })),
        ]}
        onChange={(decision) => onChange({ decision: decision === "all" ? null : decision })}
      />
    </div>
  );
}

function Entry({ entry }: { entry: AuditEntry }): ReactNode {
  return (
    <li className="flex gap-x-3 gap-y-1 py-2 max-sm:flex-col">
      <span className="flex w-16 shrink-0">
        <Badge tone={TONES[entry.decision]}>{t(`decision-${entry.decision}`)}</Badge>
      </span>
      <div className="min-w-0 flex-1 wrap-anywhere">
        <p ref={scrollable} className="code max-h-30 overflow-y-auto whitespace-pre-wrap">
          <span className="text-muted">{entry.tool}</span>{" "}
          <Exact text={relativePath(entry.subject, entry.workspace)} />
        </p>
        <p className="text-detail text-muted">{`${t(`by-${entry.by}`)} · ${localize(entry.reason)}`}</p>
      </div>
      <div className="flex shrink-0 flex-col text-detail text-muted sm:w-44 sm:items-end">
        <time dateTime={entry.time} className="leading-5 tabular-nums">
          {formatTime(entry.time)}
        </time>
        {entry.session === null ? (
          t("audit-chore")
        ) : (
          <a href={href("session", entry.session)} className="max-w-full truncate hover:underline">
            {titleOf({ title: entry.session_title })}
          </a>
        )}
      </div>
    </li>
  );
}
