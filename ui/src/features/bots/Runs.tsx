import { keepPreviousData } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { type ReactNode, useState } from "react";
import { act, useOperation } from "@/api/client";
import type { BotRun } from "@/api/generated";
import { isBusy } from "@/api/sessions";
import { Button } from "@/components/Button";
import { PageLink } from "@/components/Link";
import { Markdown } from "@/components/Markdown";
import { PageBody, Rows } from "@/components/Page";
import { EmptyState, Loaded } from "@/components/States";
import { Badge, StatusIcon } from "@/components/Status";
import { formatSpend, formatTime } from "@/lib/format";
import { localize } from "@/lib/localize";
import { common } from "@/lib/strings";
import { type BotProps, shortRevision } from "./state";
import { t } from "./strings";

const PAGE = 20;

export function Runs({ bot }: BotProps): ReactNode {
  const [limit, setLimit] = useState(PAGE);
  const options = { placeholderData: keepPreviousData };
  const runs = useOperation("bot/runs", { bot: bot.name, limit }, options);
  return (
    <Loaded query={runs}>
      {(all) =>
        all.length === 0 ? (
          <EmptyState icon={Play}>{t("runs-none")}</EmptyState>
        ) : (
          <PageBody>
            <Rows>
              {all.map((run) => (
                <Run key={run.session.id} run={run} />
              ))}
            </Rows>
            {all.length === limit && (
              <Button className="self-start" onClick={() => setLimit(limit + PAGE)}>
                {common("more")}
              </Button>
            )}
          </PageBody>
        )
      }
    </Loaded>
  );
}

function Run({ run }: { run: BotRun }): ReactNode {
  const { session, result, artifacts } = run;
  const facts = [
    common(`status-${session.status}`),
    formatSpend(run.tokens, run.usd),
    t("revision", { id: shortRevision(run.revision) }),
  ];
  return (
    <li className="flex flex-col gap-1 py-3">
      <div className="flex flex-wrap items-center gap-2">
        <StatusIcon status={session.status} />
        <span className="font-medium tabular-nums">{formatTime(session.created)}</span>
        {session.purpose?.kind === "bot" && session.purpose.test && <Badge>{t("test")}</Badge>}
        <span className="flex-1 text-detail text-muted">{facts.filter(Boolean).join(" · ")}</span>
        {isBusy(session) && (
          <Button onClick={() => act("session/stop", { session: session.id })}>
            {common("stop")}
          </Button>
        )}
        <PageLink page="session" param={session.id}>
          {common("transcript")}
        </PageLink>
      </div>
      <div className="flex flex-col gap-1 pl-6 empty:hidden">
        {result && <Markdown text={localize(result)} />}
        {artifacts.length > 0 && (
          <p className="text-detail text-muted wrap-anywhere">
            {t("artifacts", { count: artifacts.length, files: artifacts.join(", ") })}
          </p>
        )}
      </div>
    </li>
  );
}
