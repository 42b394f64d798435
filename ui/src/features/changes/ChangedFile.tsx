import { keepPreviousData, type UseQueryOptions, useQuery } from "@tanstack/react-query";
import { clsx } from "clsx";
import { type ReactNode, useState } from "react";
import type { ApiError } from "@/api/error";
import type { FileChange, FileDiff } from "@/api/generated";
import { Button } from "@/components/Button";
import { Chevron } from "@/components/Chevron";
import { DiffStat, type DiffTools, DiffView } from "@/components/DiffView";
import { Loaded } from "@/components/States";
import { common } from "@/lib/strings";
import { baseName, parentOf } from "@/lib/text";
import { Sides } from "./Sides";
import { t } from "./strings";

const LARGE_LINES = 1000;
const CONTEXT_LINES = 3;
const UNFOLD_LINES = 30;
const PAGE = 100;

/** Where a list's diffs come from: a review, a rewind or a worktree. */
export type DiffSource = (path: string, context: number) => UseQueryOptions<FileDiff, ApiError>;

export type FileProps = { file: FileChange; source: DiffSource; openAtFirst: boolean };

export function opensUnasked({ file, openAtFirst }: FileProps): boolean {
  return openAtFirst && file.kind !== "deleted" && file.added + file.removed <= LARGE_LINES;
}

export function useFileDiff({ file, source }: FileProps, enabled: boolean) {
  const [context, setContext] = useState(CONTEXT_LINES);
  // The person's own editor changes files too, so an answer is never taken as fresh.
  const options = { enabled, staleTime: 0, placeholderData: keepPreviousData };
  const query = useQuery({ ...source(file.path, context), ...options });
  return { query, context, unfold: () => setContext(context + UNFOLD_LINES) };
}

/** A file's name and counts, over its diff while it is open. */
export function FileFrame(props: {
  file: FileChange;
  open: boolean;
  onToggle(): void;
  /** Dims the name of a file that needs no more attention. */
  settled?: boolean;
  actions?: ReactNode;
  children: ReactNode;
}): ReactNode {
  const { file, open, onToggle, settled, actions, children } = props;
  const { path, old_path, kind, added, removed } = file;
  return (
    <section aria-label={path} className="border-b last:border-b-0">
      <div className="group/row sticky top-0 z-10 flex h-8 items-center bg-canvas pr-3 hover:bg-panel">
        <button
          type="button"
          aria-expanded={open}
          title={path}
          className="flex h-full min-w-0 flex-1 items-center gap-2 pr-1 pl-3 text-left"
          onClick={onToggle}
        >
          <Chevron open={open} />
          <span className="flex min-w-0 flex-1">
            <span className="truncate text-muted">{parentOf(path)}</span>
            <span
              className={clsx(
                "max-w-full shrink-0 truncate",
                settled ? "text-muted" : "font-medium",
              )}
            >
              {baseName(path)}
            </span>
          </span>
          {kind !== "modified" && <span className="text-detail text-muted">{t(kind)}</span>}
          <DiffStat added={added} removed={removed} />
        </button>
        {actions}
      </div>
      {open && old_path && (
        <p className="pr-3 pb-2 pl-8.5 text-detail text-muted wrap-anywhere">
          {t("from", { path: old_path })}
        </p>
      )}
      {open && children}
    </section>
  );
}

export function FileBody(props: {
  diff: ReturnType<typeof useFileDiff>;
  split?: boolean;
  tools?: DiffTools;
}): ReactNode {
  const { diff, split, tools } = props;
  return (
    <Loaded query={diff.query}>
      {(data) => (
        <>
          <Sides file={data} />
          {!data.change.binary && (
            <DiffView
              diff={data.diff}
              path={data.change.path}
              split={split && data.old !== null && data.new !== null}
              tools={tools}
              onUnfold={diff.unfold}
            />
          )}
        </>
      )}
    </Loaded>
  );
}

/** A changed file, only to be read. */
export function ChangedFile(props: FileProps): ReactNode {
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? opensUnasked(props);
  const diff = useFileDiff(props, open);
  return (
    <FileFrame file={props.file} open={open} onToggle={() => setChosen(!open)}>
      <FileBody diff={diff} />
    </FileFrame>
  );
}

/** Draws files a page at a time. */
export function FileList(props: {
  files: FileChange[];
  children(file: FileChange, index: number): ReactNode;
}): ReactNode {
  const [limit, setLimit] = useState(PAGE);
  return (
    <>
      {props.files.slice(0, limit).map(props.children)}
      {props.files.length > limit && (
        <Button className="m-3" onClick={() => setLimit(limit + PAGE)}>
          {common("more")}
        </Button>
      )}
    </>
  );
}

/** What something would do to files, in a box for a dialog. */
export function Preview({ files, source }: { files: FileChange[]; source: DiffSource }): ReactNode {
  // Its diff loads later, and must not move the buttons below.
  const single = files.length === 1;
  return (
    <div
      className={clsx(
        "relative max-h-80 min-h-8.5 overflow-y-auto rounded-control border bg-canvas",
        single && "h-52",
      )}
    >
      <FileList files={files}>
        {(file) => <ChangedFile key={file.path} file={file} source={source} openAtFirst={single} />}
      </FileList>
    </div>
  );
}

/** `2 files +18 −4` */
export function Totals({ files }: { files: FileChange[] }): ReactNode {
  const total = (side: "added" | "removed"): number =>
    files.reduce((sum, file) => sum + file[side], 0);
  return (
    <span className="inline-flex shrink-0 items-center gap-2">
      {t("files", { count: files.length })}
      <DiffStat added={total("added")} removed={total("removed")} />
    </span>
  );
}
