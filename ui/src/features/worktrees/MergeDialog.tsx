import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { call, change, operationQuery, useOperation } from "@/api/client";
import type { FileChange, FileConflict, WorktreeRef } from "@/api/generated";
import { navigate } from "@/app/navigation";
import { Button } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Form, Segmented, TextArea } from "@/components/Form";
import { EmptyState, ErrorText, Loaded } from "@/components/States";
import { toast, toastError } from "@/components/Toasts";
import { type DiffSource, Preview, Totals } from "@/features/changes/ChangedFile";
import { offerToUndo, offerUndo, useChoices, withConflicts } from "@/features/changes/conflicts";
import { common } from "@/lib/strings";
import { baseName } from "@/lib/text";
import { useProjectBranch } from "./branch";
import { t } from "./strings";

type MergeProps = { worktree: WorktreeRef; onClose(): void };

export function diffsOf(worktree: WorktreeRef): DiffSource {
  return (path, context) => operationQuery("worktree/diff", { ...worktree, path, context });
}

/** `summary` is offered as the commit's message. */
export function mergeWorktree(worktree: WorktreeRef, summary = ""): void {
  openDialog((close) => <MergeDialog worktree={worktree} summary={summary} onClose={close} />);
}

/** The newest session in a worktree, or a new one. */
export async function sessionIn({ workspace, name }: WorktreeRef): Promise<string> {
  const found = (await call("worktree/list", { workspace })).find((it) => it.name === name);
  if (!found) throw new Error(t("gone", { name }));
  return found.sessions[0] ?? (await change("session/create", { workspace: found.path })).id;
}

async function handOver(worktree: WorktreeRef): Promise<void> {
  const session = await sessionIn(worktree);
  const { message } = await change("worktree/handover", worktree);
  await call("message/send", { session, text: message });
  navigate("session", session);
}

function MergeDialog(props: MergeProps & { summary: string }): ReactNode {
  const { worktree, onClose } = props;
  const changes = useOperation("worktree/changes", worktree, { gcTime: 0 });
  const branch = useProjectBranch(worktree.workspace);
  const names = { name: worktree.name, project: baseName(worktree.workspace) };
  return (
    <Dialog
      wide
      calm
      title={branch ? t("merge-title-branch", { ...names, branch }) : t("merge-title", names)}
      description={t("merge-hint")}
      onClose={onClose}
    >
      <Loaded query={changes}>
        {({ files }) =>
          files.length > 0 ? (
            <MergeForm {...props} branch={branch} files={files} />
          ) : (
            <EmptyState>{t("merge-none")}</EmptyState>
          )
        }
      </Loaded>
    </Dialog>
  );
}

function MergeForm(
  props: MergeProps & { summary: string; branch?: string; files: FileChange[] },
): ReactNode {
  const { worktree, summary, branch, files, onClose } = props;
  const [way, setWay] = useState<"apply" | "commit">("apply");
  const [text, setText] = useState(summary);
  const [conflicts, setConflicts] = useState<FileConflict[]>([]);
  const { list, resolution } = useChoices(conflicts);
  const message = way === "commit" ? text.trim() : null;

  const merge = useMutation({
    mutationFn: () => change("worktree/merge", { ...worktree, resolution, message, branch }),
    onSuccess({ applied, commit, overwrite, left_out }) {
      if (applied.conflicts.length > 0)
        return setConflicts(withConflicts(conflicts, applied.conflicts));
      const facts = {
        name: worktree.name,
        count: applied.files.length,
        id: commit?.id.slice(0, 7) ?? "",
      };
      // A commit stays, so of such a merge only the lines that it replaced can come back.
      if (!commit) offerUndo(t("merged", facts), applied);
      else if (overwrite) offerToUndo(t("merged-overwrite", facts), overwrite);
      else toast(t("merged-commit", facts));
      if (left_out.length > 0) toastError(t("merged-left-out", { paths: left_out.join(", ") }));
      onClose();
    },
  });
  const hand = useMutation({ mutationFn: () => handOver(worktree), onSuccess: onClose });

  return (
    <Form className="flex min-h-0 flex-col gap-4" onSubmit={merge.mutate}>
      <div className="flex flex-wrap items-center justify-between gap-2">
        <Segmented
          label={t("merge-way")}
          value={way}
          choices={[
            { value: "apply", label: t("merge-apply") },
            { value: "commit", label: t("merge-commit") },
          ]}
          onChange={setWay}
        />
        <Totals files={files} />
      </div>
      {way === "commit" && (
        <TextArea
          rows={2}
          aria-label={t("merge-message")}
          placeholder={t("merge-message")}
          className="shrink-0"
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
      )}
      <Preview files={files} source={diffsOf(worktree)} />
      {conflicts.length > 0 && <p role="alert">{t("merge-conflicts")}</p>}
      {list}
      <ErrorText error={hand.error ?? merge.error} />
      <DialogActions>
        {conflicts.length > 0 && (
          <Button className="mr-auto" busy={hand.isPending} onClick={() => hand.mutate()}>
            {t("merge-hand-over")}
          </Button>
        )}
        <Button onClick={onClose}>{common("cancel")}</Button>
        <Button
          type="submit"
          variant="filled"
          disabled={!resolution || message === ""}
          busy={merge.isPending}
        >
          {t("merge")}
        </Button>
      </DialogActions>
    </Form>
  );
}
