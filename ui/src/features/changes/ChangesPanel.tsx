import {
  Columns2,
  FileClock,
  FileDiff,
  GitCommitHorizontal,
  Rows2,
  ScanSearch,
} from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { operationQuery, useOperation } from "@/api/client";
import type { ReviewScope, SessionId } from "@/api/generated";
import { cacheOf, shownMachine } from "@/api/machines";
import { widenPanel } from "@/app/layout";
import { contributions, type SessionProps } from "@/app/registry";
import { Slots } from "@/app/Slots";
import { Button, IconButton } from "@/components/Button";
import { EmptyState, Loaded } from "@/components/States";
import { type DiffSource, FileList, Totals } from "./ChangedFile";
import { PendingComments } from "./Comments";
import { commit } from "./CommitDialog";
import { ModelReviewBar } from "./ModelComments";
import { startReview } from "./modelReview";
import { ReviewedFile } from "./ReviewedFile";
import { useReview, useReviews } from "./review";
import { ScopeMenu } from "./ScopeMenu";
import { t } from "./strings";
import { showUndoHistory } from "./UndoHistoryButton";

const OPEN_AT_FIRST = 5;

/** Reads a scope's files. The person's own editor changes them too, so no answer stays fresh. */
function useChanges(session: SessionId, scope: ReviewScope) {
  return useOperation("review/list", { session, scope }, { staleTime: 0 });
}

/** The window stays visible beside an editor, so only its focus tells that the person is back. */
function rereadOnFocus(): () => void {
  const reread = () =>
    cacheOf(shownMachine()).invalidateQueries({
      predicate: ({ queryKey: [name] }) => name === "review/list" || name === "review/diff",
    });
  addEventListener("focus", reread);
  return () => removeEventListener("focus", reread);
}

export function ChangesPanel({ session }: SessionProps): ReactNode {
  useEffect(rereadOnFocus, []);
  const { id } = session;
  const split = useReviews((reviews) => reviews.split);
  const uncommitted = useChanges(id, { kind: "uncommitted" }).data;
  const repository = uncommitted?.repository ?? true;
  const chosen = useReview(id, (review) => review.scope);
  const scope: ReviewScope = chosen ?? { kind: repository ? "uncommitted" : "session" };
  const changes = useChanges(id, scope);
  const source: DiffSource = (path, context) =>
    operationQuery("review/diff", { session: id, scope, path, context });

  return (
    <>
      <div className="flex h-10 shrink-0 items-center gap-2 border-b pr-3 pl-2">
        <ScopeMenu
          session={id}
          scope={scope}
          repository={repository}
          branch={uncommitted?.branch}
        />
        <span className="ml-auto text-muted">
          {changes.data?.files.length ? <Totals files={changes.data.files} /> : null}
        </span>
        <IconButton
          icon={FileClock}
          label={t("history")}
          onClick={() => showUndoHistory(session.workspace)}
        />
        <IconButton
          icon={split ? Rows2 : Columns2}
          label={t(split ? "unified" : "split")}
          onClick={() => {
            useReviews.setState({ split: !split });
            widenPanel(!split);
          }}
        />
      </div>
      <Loaded query={changes}>
        {({ files }) =>
          files.length === 0 ? (
            <EmptyState icon={FileDiff}>{t(`none-${scope.kind}`)}</EmptyState>
          ) : (
            <div key={JSON.stringify(scope)} className="relative min-h-0 flex-1 overflow-y-auto">
              <FileList files={files}>
                {(file, index) => (
                  <ReviewedFile
                    key={file.path}
                    session={id}
                    scope={scope}
                    file={file}
                    source={source}
                    openAtFirst={index < OPEN_AT_FIRST}
                  />
                )}
              </FileList>
            </div>
          )
        }
      </Loaded>
      <ModelReviewBar session={id} />
      <PendingComments session={id} />
      <footer className="flex shrink-0 flex-wrap items-center justify-end gap-2 border-t py-2 pr-3 pl-2 empty:hidden">
        {changes.data?.files.length ? (
          <IconButton
            icon={ScanSearch}
            label={t("model-start")}
            className="mr-auto ml-1"
            onClick={() => startReview(id, scope)}
          />
        ) : null}
        <Slots of={contributions("reviewActions")} with={{ session }} />
        {uncommitted?.files.length ? (
          <Button icon={GitCommitHorizontal} onClick={() => commit(id)}>
            {t("commit-open")}
          </Button>
        ) : null}
      </footer>
    </>
  );
}
