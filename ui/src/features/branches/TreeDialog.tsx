import { clsx } from "clsx";
import { CornerDownRight, GitFork, RefreshCw } from "lucide-react";
import type { ReactNode } from "react";
import { useChange, useOperation } from "@/api/client";
import type { Session, SessionId, SessionTree } from "@/api/generated";
import { titleOf } from "@/api/sessions";
import { href } from "@/app/navigation";
import { IconButton } from "@/components/Button";
import { Dialog, openDialog } from "@/components/Dialog";
import { EmptyState, ErrorText, Loaded } from "@/components/States";
import { Badge, StatusIcon } from "@/components/Status";
import { formatAge, useNow } from "@/lib/format";
import { reveal } from "@/lib/scrollable";
import { fork } from "./moves";
import { outline } from "./outline";
import { t } from "./strings";

const INDENT = 20;
const DEEPEST = 12;

type TreeProps = { session: SessionId; onClose(): void };

export function showTree(session: SessionId): void {
  openDialog((close) => <TreeDialog session={session} onClose={close} />);
}

function TreeDialog({ session, onClose }: TreeProps): ReactNode {
  const query = useOperation("session/tree", { session }, { gcTime: 0 });
  return (
    <Dialog wide calm title={t("tree")} description={t("tree-hint")} onClose={onClose}>
      <Loaded query={query}>
        {({ nodes, forked_from, forks }) => (
          <>
            <Relatives
              title={t("origin")}
              sessions={forked_from ? [forked_from] : []}
              onClose={onClose}
            />
            {nodes.length > 0 ? (
              <Lines session={session} nodes={nodes} onClose={onClose} />
            ) : (
              <EmptyState>{t("tree-empty")}</EmptyState>
            )}
            <Relatives title={t("forks")} sessions={forks} onClose={onClose} />
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

function Lines({ session, nodes, onClose }: TreeProps & Pick<SessionTree, "nodes">): ReactNode {
  const now = useNow();
  const branch = useChange("session/branch");
  const here = nodes.findLast(({ current }) => current);
  return (
    <>
      <ul aria-label={t("lines")} className="-mx-2 min-h-7 overflow-y-auto">
        {outline(nodes).map(({ node, depth, opens }) => (
          <li
            key={node.seq}
            ref={node === here ? reveal : undefined}
            className="group/row flex h-7 items-center rounded-control pr-1 [content-visibility:auto] hover:bg-hover"
          >
            <button
              type="button"
              aria-current={node === here}
              title={node.text}
              style={{ paddingLeft: 8 + (Math.min(depth, DEEPEST) - Number(opens)) * INDENT }}
              className={clsx(
                "flex h-full min-w-0 flex-1 items-center pr-1 text-left",
                !node.current && "text-muted",
              )}
              onClick={() =>
                node === here
                  ? onClose()
                  : branch.mutate({ session, to: node.end }, { onSuccess: onClose })
              }
            >
              {opens && <CornerDownRight className="mr-1 text-input" />}
              <span
                className={clsx(
                  "mr-2 ml-1 size-2 shrink-0 rounded-full",
                  node.current ? "bg-accent" : "border border-input",
                )}
              />
              {node.retry && (
                <RefreshCw
                  role="img"
                  aria-label={t("retry")}
                  className="mr-1.5 size-3.5 text-muted"
                />
              )}
              <span className="mr-2 truncate">
                {node.text || t(node.retry ? "retry" : "no-text")}
              </span>
              {node === here && <Badge tone="accent">{t("here")}</Badge>}
              <span className="ml-auto shrink-0 pl-2 text-detail text-muted tabular-nums">
                {formatAge(node.time, now)}
              </span>
            </button>
            <IconButton
              icon={GitFork}
              label={t("fork-after")}
              onClick={() => fork(session, { at: node.end }).then(onClose)}
            />
          </li>
        ))}
      </ul>
      <ErrorText error={branch.error} />
    </>
  );
}

function Relatives(props: { title: string; sessions: Session[]; onClose(): void }): ReactNode {
  const { title, sessions, onClose } = props;
  if (sessions.length === 0) return null;
  return (
    <section aria-label={title}>
      <h3 className="pb-1 text-detail font-medium text-muted">{title}</h3>
      {sessions.map((session) => (
        <a
          key={session.id}
          href={href("session", session.id)}
          className="nav-row -mx-2"
          onClick={onClose}
        >
          <StatusIcon status={session.status} />
          <span className="truncate">{titleOf(session)}</span>
          {session.checkout && <Badge>{session.checkout.worktree}</Badge>}
        </a>
      ))}
    </section>
  );
}
