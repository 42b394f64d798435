import { History } from "lucide-react";
import { type ReactNode, useState } from "react";
import { act, useOperation } from "@/api/client";
import type { CompareRevisions } from "@/api/generated";
import { Button } from "@/components/Button";
import { Chevron } from "@/components/Chevron";
import { DiffView } from "@/components/DiffView";
import { PageBody, Rows } from "@/components/Page";
import { EmptyState, Loaded } from "@/components/States";
import { Badge } from "@/components/Status";
import { formatTime } from "@/lib/format";
import { type BotProps, isPutAway, shortRevision } from "./state";
import { t } from "./strings";

export function Revisions({ bot }: BotProps): ReactNode {
  const { name, current, draft_id } = bot;
  const revisions = useOperation("bot/revisions", { bot: name });
  return (
    <Loaded query={revisions}>
      {(all) =>
        all.length === 0 ? (
          <EmptyState icon={History}>{t("revisions-none")}</EmptyState>
        ) : (
          <PageBody>
            <Rows>
              {draft_id !== current && (
                <Entry
                  title={t("unpublished")}
                  sides={{ bot: name, from: current, to: draft_id }}
                  openAtFirst
                />
              )}
              {all
                .map(({ id, time }, index) => (
                  <Entry
                    key={id}
                    title={shortRevision(id)}
                    time={time}
                    sides={{ bot: name, from: all[index - 1]?.id, to: id }}
                    openAtFirst={id === current && id === draft_id}
                  >
                    {id === current ? (
                      <Badge tone="done">{t("current")}</Badge>
                    ) : (
                      <Button
                        disabled={isPutAway(bot)}
                        onClick={() => act("bot/roll_back", { bot: name, revision: id })}
                      >
                        {t("roll-back")}
                      </Button>
                    )}
                  </Entry>
                ))
                .reverse()}
            </Rows>
          </PageBody>
        )
      }
    </Loaded>
  );
}

/** A revision or the draft, which unfolds to what it changed. */
function Entry(props: {
  title: string;
  time?: string;
  sides: CompareRevisions;
  openAtFirst: boolean;
  children?: ReactNode;
}): ReactNode {
  const [open, setOpen] = useState(props.openAtFirst);
  const diff = useOperation("bot/diff", props.sides, { enabled: open });
  return (
    <li>
      <div className="flex h-11 items-center gap-2">
        <button
          type="button"
          aria-expanded={open}
          className="flex h-full min-w-0 flex-1 items-center gap-2"
          onClick={() => setOpen(!open)}
        >
          <Chevron open={open} />
          <span className="font-medium tabular-nums">{props.title}</span>
          {props.time && <span className="text-muted">{formatTime(props.time)}</span>}
        </button>
        {props.children}
      </div>
      {open && (
        <div className="mb-3 overflow-hidden rounded-control border">
          <Loaded query={diff}>{(it) => <DiffView diff={it} path="agent.md" />}</Loaded>
        </div>
      )}
    </li>
  );
}
