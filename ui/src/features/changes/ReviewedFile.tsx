import { clsx } from "clsx";
import { Check, SquareArrowOutUpRight, Undo2 } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { act, call } from "@/api/client";
import type { Hunk, ReviewScope, SessionId } from "@/api/generated";
import { useHasEditor } from "@/api/remotes";
import { IconButton } from "@/components/Button";
import type { DiffTools } from "@/components/DiffView";
import { toastError } from "@/components/Toasts";
import { type NumberedLine, numberLines } from "@/lib/diff";
import { baseName } from "@/lib/text";
import { FileBody, FileFrame, type FileProps, opensUnasked, useFileDiff } from "./ChangedFile";
import { CommentEditor, LineComment } from "./Comments";
import { offerUndo } from "./conflicts";
import { ModelLineComment } from "./ModelComments";
import { useModelReview } from "./modelReview";
import {
  isSameLine,
  marksOfFile,
  marksOfHunk,
  setComment,
  setKept,
  useReview,
  useReviews,
} from "./review";
import { t } from "./strings";

/** The line of today's file at which a hunk's first change is. */
function firstChange(hunk: Hunk): number {
  const context = numberLines(hunk).findIndex(({ kind }) => kind !== "context");
  return Math.max(1, hunk.new_start + context);
}

/** A changed file that can be kept, reverted, commented on and opened, whole or by hunk. */
export function ReviewedFile(
  props: FileProps & { session: SessionId; scope: ReviewScope },
): ReactNode {
  const { session, scope, file } = props;
  const { path } = file;
  const split = useReviews((reviews) => reviews.split);
  const keptMarks = useReview(session, (review) => review.kept[path]);
  const comments = useReview(session, (review) => review.comments).filter((it) => it.path === path);
  const findings = useModelReview(session)?.comments.filter((it) => it.path === path) ?? [];
  const [chosen, setChosen] = useState<boolean>();
  const [editing, setEditing] = useState<NumberedLine>();

  const opensAtFirst = opensUnasked(props) || findings.length > 0;
  const hasEditor = useHasEditor();
  const diff = useFileDiff(props, (chosen ?? opensAtFirst) || keptMarks !== undefined);
  const { data } = diff.query;
  const kept = useMemo(() => new Set(keptMarks), [keptMarks]);
  const areKept = (marks: string[]): boolean => marks.every((mark) => kept.has(mark));
  const isKept = kept.size > 0 && data !== undefined && areKept(marksOfFile(data));
  const open = chosen ?? (opensAtFirst && !isKept);

  async function keepFile(): Promise<void> {
    const shown = data ?? (await diff.query.refetch({ throwOnError: true })).data;
    if (shown) setKept(session, path, marksOfFile(shown), !isKept);
    setChosen(undefined);
  }

  async function revert(hunk?: Hunk): Promise<void> {
    const applied = await act("review/revert", {
      session,
      scope,
      path,
      hunk,
      context: diff.context,
    });
    const name = baseName(path);
    if (applied?.conflicts.length) toastError(t("revert-conflict", { name }));
    else if (applied) offerUndo(t(hunk ? "reverted-hunk" : "reverted", { name }), applied);
  }

  function actions(hunk?: Hunk): ReactNode {
    const part = hunk ? "hunk" : "file";
    const marks = hunk && marksOfHunk(hunk);
    const done = marks ? areKept(marks) : isKept;
    const line = hunk && firstChange(hunk);
    return (
      <>
        {hasEditor && file.kind !== "deleted" && (
          <IconButton
            icon={SquareArrowOutUpRight}
            label={line ? t("open-line", { line }) : t("open")}
            className="*:size-3.5"
            onClick={() => call("file/open", { session, path, line }).catch(toastError)}
          />
        )}
        <IconButton icon={Undo2} label={t(`revert-${part}`)} onClick={() => revert(hunk)} />
        <IconButton
          icon={Check}
          label={t(`keep-${part}`)}
          aria-pressed={done}
          className={clsx(done && "bg-added text-done!")}
          onClick={() =>
            marks ? setKept(session, path, marks, !done) : keepFile().catch(toastError)
          }
        />
      </>
    );
  }

  const hides = (hunk: Hunk): boolean => kept.size > 0 && !isKept && areKept(marksOfHunk(hunk));
  // The one hunk of a new or deleted file needs no buttons beside those of the file.
  const whole = file.kind === "added" || file.kind === "deleted";
  const tools: DiffTools = {
    hides,
    hunkActions: (hunk) =>
      !whole && (
        <>
          {hides(hunk) && (
            <span className="self-center pr-2 text-detail text-done">{t("kept")}</span>
          )}
          {actions(hunk)}
        </>
      ),
    onComment: setEditing,
    below(line) {
      const comment = comments.find((it) => isSameLine(it.line, line));
      if (editing && isSameLine(editing, line)) {
        return (
          <CommentEditor
            text={comment?.text ?? ""}
            onSave={(text) => setComment(session, { path, line, text })}
            onClose={() => setEditing(undefined)}
          />
        );
      }
      const found = findings.filter((finding) => finding.line === line.new);
      if (!comment && found.length === 0) return null;
      return (
        <>
          {found.map((finding) => (
            <ModelLineComment key={finding.id} session={session} comment={finding} />
          ))}
          {comment && (
            <LineComment session={session} comment={comment} onEdit={() => setEditing(line)} />
          )}
        </>
      );
    },
  };

  return (
    <FileFrame
      file={file}
      open={open}
      settled={isKept}
      actions={actions()}
      onToggle={() => setChosen(!open)}
    >
      <FileBody diff={diff} split={split} tools={tools} />
    </FileFrame>
  );
}
