import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import type { Task, WorktreeRef } from "@/api/generated";
import { alsoOn } from "@/api/topics";
import { Section } from "@/components/Page";
import { ChangedFile, FileList, Totals } from "@/features/changes/ChangedFile";
import { UndoHistoryButton } from "@/features/changes/UndoHistoryButton";
import { diffsOf } from "@/features/worktrees/MergeDialog";
import { t } from "./strings";

const OPEN_AT_FIRST = 5;

/** What a task has changed in its worktree or, once that is merged, the files' names. */
export function TaskChanges({ task }: { task: Task }): ReactNode {
  const { workspace, worktree, artifacts } = task;
  if (artifacts.length > 0) {
    return (
      <Section title={t("changes")} action={<UndoHistoryButton workspace={workspace} />}>
        <p className="code wrap-anywhere">{artifacts.join(", ")}</p>
      </Section>
    );
  }
  return worktree && <Unmerged worktree={{ workspace, name: worktree }} />;
}

/** An agent may be at work in the worktree. */
const EACH_STEP = alsoOn("usage", "turns");

function Unmerged({ worktree }: { worktree: WorktreeRef }): ReactNode {
  const files = useOperation("worktree/changes", worktree, { ...EACH_STEP, staleTime: 0 }).data
    ?.files;
  if (!files?.length) return null;
  const source = diffsOf(worktree);
  return (
    <Section
      title={t("changes")}
      action={
        <span className="text-muted">
          <Totals files={files} />
        </span>
      }
    >
      <div className="overflow-clip rounded-control border">
        <FileList files={files}>
          {(file, index) => (
            <ChangedFile
              key={file.path}
              file={file}
              source={(path, context) => ({ ...source(path, context), ...EACH_STEP })}
              openAtFirst={index < OPEN_AT_FIRST}
            />
          )}
        </FileList>
      </div>
    </Section>
  );
}
