import { keepPreviousData } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useOperation } from "@/api/client";
import type { FileChange } from "@/api/generated";
import type { SessionProps } from "@/app/registry";
import { Chevron } from "@/components/Chevron";
import { DiffStat, DiffView } from "@/components/DiffView";
import { Loaded } from "@/components/States";
import { baseName, parentOf } from "@/lib/text";
import { t } from "./strings";

const LARGE_LINES = 1000;
const CONTEXT_LINES = 3;
const UNFOLD_LINES = 30;

type FileProps = SessionProps & { file: FileChange };

export function ChangedFile({
  session,
  file,
  openAtFirst,
}: FileProps & { openAtFirst: boolean }): ReactNode {
  const { path, old_path, kind, added, removed } = file;
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? (openAtFirst && kind !== "deleted" && added + removed <= LARGE_LINES);
  return (
    <section aria-label={path} className="border-b">
      <button
        type="button"
        aria-expanded={open}
        title={old_path ? t("from", { path: old_path }) : path}
        className="sticky top-0 z-10 flex h-8 w-full items-center gap-2 bg-canvas pr-4 pl-3 text-left hover:bg-panel"
        onClick={() => setChosen(!open)}
      >
        <Chevron open={open} />
        <span className="flex min-w-0 flex-1">
          <span className="truncate text-muted">{parentOf(path)}</span>
          <span className="max-w-full shrink-0 truncate font-medium">{baseName(path)}</span>
        </span>
        {kind !== "modified" && <span className="text-detail text-muted">{t(kind)}</span>}
        <DiffStat added={added} removed={removed} />
      </button>
      {open &&
        (file.binary ? (
          <p className="px-4 pb-2 text-muted">{t("binary")}</p>
        ) : (
          <FileDiff session={session} file={file} />
        ))}
    </section>
  );
}

function FileDiff({ session, file: { path } }: FileProps): ReactNode {
  const [context, setContext] = useState(CONTEXT_LINES);
  const diff = useOperation(
    "changes/diff",
    { session: session.id, path, context },
    { staleTime: 0, placeholderData: keepPreviousData },
  );
  return (
    <Loaded query={diff}>
      {(data) => (
        <DiffView diff={data} path={path} onUnfold={() => setContext(context + UNFOLD_LINES)} />
      )}
    </Loaded>
  );
}
