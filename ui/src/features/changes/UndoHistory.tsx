import { Eraser, GitMerge, type LucideIcon, Redo2, Replace, Undo2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { change, operationQuery, useOperation } from "@/api/client";
import type { Undoable, UndoableKind } from "@/api/generated";
import { Button } from "@/components/Button";
import { Chevron } from "@/components/Chevron";
import { Dialog, openDialog } from "@/components/Dialog";
import { EmptyState, Loaded } from "@/components/States";
import { Badge } from "@/components/Status";
import { formatTime } from "@/lib/format";
import { common } from "@/lib/strings";
import { type DiffSource, Preview } from "./ChangedFile";
import { undo } from "./conflicts";
import { t } from "./strings";

const PAGE = 30;
const NAMED_FILES = 3;

const ICONS: Record<UndoableKind, LucideIcon> = {
  merge: GitMerge,
  overwrite: Replace,
  revert: Eraser,
};

export function showUndoHistory(workspace: string): void {
  openDialog((close) => <UndoHistory workspace={workspace} onClose={close} />);
}

function UndoHistory({ workspace, onClose }: { workspace: string; onClose(): void }): ReactNode {
  const query = useOperation("changes/list", { workspace }, { gcTime: 0 });
  const [limit, setLimit] = useState(PAGE);
  return (
    <Dialog wide calm title={t("history")} description={t("history-hint")} onClose={onClose}>
      <Loaded query={query}>
        {(entries) =>
          entries.length === 0 ? (
            <EmptyState icon={Undo2}>{t("history-none")}</EmptyState>
          ) : (
            <div className="min-h-11 overflow-y-auto">
              <ul className="divide-y border-y">
                {entries.slice(0, limit).map((entry) => (
                  <Entry key={entry.record} entry={entry} />
                ))}
              </ul>
              {entries.length > limit && (
                <Button className="mt-3" onClick={() => setLimit(limit + PAGE)}>
                  {common("more")}
                </Button>
              )}
            </div>
          )
        }
      </Loaded>
    </Dialog>
  );
}

function titleOf({ kind, worktree }: Undoable): string {
  return worktree ? t(`history-${kind}-named`, { worktree }) : t(`history-${kind}`);
}

function filesOf({ paths, files }: Undoable): string {
  const named = paths.slice(0, NAMED_FILES).join(", ");
  return files > NAMED_FILES ? t("history-more", { named, count: files - NAMED_FILES }) : named;
}

function Entry({ entry }: { entry: Undoable }): ReactNode {
  const { record, kind, time, undone } = entry;
  const [open, setOpen] = useState(false);
  const Icon = ICONS[kind];
  const toggle = () =>
    undone
      ? undo((resolution) => change("changes/redo", { record, resolution }), "redo")
      : undo((resolution) => change("changes/undo", { record, resolution }));
  return (
    <li className="flex flex-col gap-2 py-2">
      <div className="flex items-center gap-3">
        <button
          type="button"
          aria-expanded={open}
          className="flex min-w-0 flex-1 items-center gap-2 text-left"
          onClick={() => setOpen(!open)}
        >
          <Chevron open={open} />
          <Icon className="text-muted" />
          <span className="min-w-0 wrap-anywhere">
            <span className="flex flex-wrap items-center gap-x-2 font-medium">
              {titleOf(entry)}
              {undone && <Badge>{t("history-undone")}</Badge>}
            </span>
            <span className="block text-detail text-muted">
              {filesOf(entry)} · {formatTime(time)}
            </span>
          </span>
        </button>
        <Button icon={undone ? Redo2 : Undo2} onClick={toggle}>
          {undone ? t("redo") : common("undo")}
        </Button>
      </div>
      {open && <Files record={record} />}
    </li>
  );
}

function Files({ record }: { record: string }): ReactNode {
  const query = useOperation("changes/files", { record }, { staleTime: "static" });
  const source: DiffSource = (path, context) =>
    operationQuery("changes/diff", { record, path, context });
  return <Loaded query={query}>{(files) => <Preview files={files} source={source} />}</Loaded>;
}
