import { Folder } from "lucide-react";
import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import type { Overview, Session } from "@/api/generated";
import { titleOf } from "@/api/sessions";
import { href } from "@/app/navigation";
import { PageBody, PageHeader, Section } from "@/components/Page";
import { EmptyState, Loaded } from "@/components/States";
import { StatusIcon } from "@/components/Status";
import { summaryOf } from "@/features/inbox/summary";
import { type Shown, StateLabel } from "@/features/tasks/TaskStatus";
import { formatAppointment, formatSpend } from "@/lib/format";
import { common } from "@/lib/strings";
import { t } from "./strings";

const SHOWN = 5;
const STATES: Shown[] = [
  "running",
  "waiting",
  "blocked",
  "stranded",
  "failed",
  "ready",
  "pending",
  "parked",
  "done",
];

export function OverviewPage(): ReactNode {
  const query = useOperation("overview/get", {}, { staleTime: 0 });
  return (
    <>
      <PageHeader title={t("title")} />
      <Loaded query={query}>
        {(all) =>
          all.length === 0 ? (
            <EmptyState icon={Folder}>{common("no-workspace")}</EmptyState>
          ) : (
            <PageBody>
              {all.map((overview) => (
                <WorkspaceView key={overview.workspace.path} overview={overview} />
              ))}
            </PageBody>
          )
        }
      </Loaded>
    </>
  );
}

type Entry = {
  key: string;
  to: string;
  icon?: ReactNode;
  text: ReactNode;
  detail?: string | false | null;
};

function sessionEntry(session: Session): Entry {
  const { id, status, agent } = session;
  const icon = <StatusIcon status={status} />;
  return { key: id, to: href("session", id), icon, text: titleOf(session), detail: agent };
}

function partsOf(overview: Overview): [title: string, entries: Entry[]][] {
  const { workspace, waiting, running, goals, parked, worktrees, routines } = overview;
  const tasks: Overview["tasks"] = {
    ...overview.tasks,
    parked,
    waiting: (overview.tasks.waiting ?? 0) - parked,
  };
  const states = STATES.filter((state) => tasks[state]);
  const cards = (
    <span className="flex flex-wrap gap-x-4">
      {states.map((state) => (
        <StateLabel key={state} state={state}>{` ${tasks[state]}`}</StateLabel>
      ))}
    </span>
  );
  return [
    [
      t("waiting"),
      waiting.map((item) => ({
        key: item.id,
        to: item.request.kind === "gate" ? href("task", item.request.task) : href("inbox"),
        icon: <StatusIcon status="waiting" />,
        text: summaryOf(item),
        detail: item.session_title,
      })),
    ],
    [t("running"), running.map(sessionEntry)],
    [t("goals"), goals.map(sessionEntry)],
    [
      t("cards"),
      states.length > 0 ? [{ key: "cards", to: href("board", workspace.path), text: cards }] : [],
    ],
    [
      t("worktrees"),
      worktrees.map(({ name, dirty, ahead }) => ({
        key: name,
        to: href("worktrees", workspace.path),
        text: name,
        detail: (dirty || ahead > 0) && t("unmerged"),
      })),
    ],
    [
      t("routines"),
      routines.map(({ id, name, next, paused }) => ({
        key: id,
        to: href("bots"),
        text: name,
        detail: paused ? t("paused") : next && formatAppointment(next),
      })),
    ],
  ];
}

function WorkspaceView({ overview }: { overview: Overview }): ReactNode {
  const { workspace, spent_today } = overview;
  const { usage, cost_usd } = spent_today;
  const spend = formatSpend(usage ? usage.input_tokens + usage.output_tokens : 0, cost_usd);
  const parts = partsOf(overview).filter(([, entries]) => entries.length > 0);
  const today = spend && (
    <a href={href("usage")} className="text-muted hover:text-ink">
      {t("today", { spend })}
    </a>
  );
  return (
    <Section
      title={workspace.name}
      description={parts.length === 0 ? t("quiet") : undefined}
      action={today}
    >
      <dl className="divide-y border-y empty:hidden">
        {parts.map(([title, entries]) => (
          <div key={title} className="flex py-1.5 max-sm:flex-col">
            <dt className="w-28 shrink-0 py-1 text-muted">{title}</dt>
            <dd className="min-w-0 flex-1">
              {entries.slice(0, SHOWN).map(({ key, to, icon, text, detail }) => (
                <a key={key} href={to} className="nav-row h-auto! min-h-7">
                  {icon}
                  <span className="min-w-0 flex-1 truncate">{text}</span>
                  {detail && (
                    <span className="max-w-2/5 truncate text-detail text-muted">{detail}</span>
                  )}
                </a>
              ))}
              {entries.length > SHOWN && (
                <p className="px-2 py-1 text-muted">
                  {t("more", { count: entries.length - SHOWN })}
                </p>
              )}
            </dd>
          </div>
        ))}
      </dl>
    </Section>
  );
}
