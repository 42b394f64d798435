import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { change, operationQuery, useOperation } from "@/api/client";
import type {
  FileConflict,
  Resolution,
  RewindTarget,
  SessionId,
  TurnSummary,
} from "@/api/generated";
import type { Seq } from "@/api/log";
import { Button } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Segmented, Select } from "@/components/Form";
import { EmptyState, ErrorText, Loaded } from "@/components/States";
import { Preview, Totals } from "@/features/changes/ChangedFile";
import { undo, useChoices, withConflicts } from "@/features/changes/conflicts";
import { turnOf } from "@/features/changes/ScopeMenu";
import { EMPTY, restoreDraft } from "@/features/composer/drafts";
import { common } from "@/lib/strings";
import { Lasting } from "./Lasting";
import { t } from "./strings";
import { useUncertain } from "./uncertain";

const TARGETS: RewindTarget[] = ["files", "conversation", "both"];

type RewindProps = { session: SessionId; onClose(): void };

/** Offers to take back the turn that holds `event`, or the last that changed files, and all after it. */
export function rewind(session: SessionId, event?: Seq): void {
  openDialog((close) => <RewindDialog session={session} event={event} onClose={close} />);
}

export function undoRewind(session: SessionId): void {
  void undo((resolution) => change("rewind/undo", { session, resolution }));
}

function RewindDialog({ event, ...props }: RewindProps & { event?: Seq }): ReactNode {
  const list = useOperation("turn/list", { session: props.session });
  return (
    <Dialog wide calm title={t("title")} description={t("hint")} onClose={props.onClose}>
      <Loaded query={list}>
        {({ turns }) => {
          const first = event
            ? turns[turnOf(turns, event)]
            : turns.findLast(({ rewound, files }) => !rewound && files > 0);
          const from = (first ?? turns.at(-1))?.seq;
          if (from === undefined) return <EmptyState>{t("no-turns")}</EmptyState>;
          return <Choose {...props} turns={turns} first={from} />;
        }}
      </Loaded>
    </Dialog>
  );
}

function Choose({
  turns,
  first,
  ...props
}: RewindProps & { turns: TurnSummary[]; first: Seq }): ReactNode {
  const [from, setFrom] = useState(first);
  const [target, setTarget] = useState<RewindTarget>("files");
  const choices = turns.map(({ seq, prompt }, index) => ({
    value: String(seq),
    label: t("before", { number: index + 1, prompt }),
  }));
  return (
    <>
      <div className="grid gap-2 sm:grid-cols-[1fr_auto]">
        <Select
          label={t("turn")}
          value={String(from)}
          choices={choices.reverse()}
          onChange={(seq) => setFrom(Number(seq))}
        />
        <Segmented
          label={t("target")}
          value={target}
          choices={TARGETS.map((value) => ({ value, label: t(`target-${value}`) }))}
          onChange={setTarget}
        />
      </div>
      <p className="text-muted">
        {t(`effect-${target}`, { count: turns.filter(({ seq }) => seq >= from).length })}
      </p>
      <Effect key={from} {...props} from={from} target={target} />
    </>
  );
}

function Effect(props: RewindProps & { from: Seq; target: RewindTarget }): ReactNode {
  const { session, from, target, onClose } = props;
  const ofFiles = target !== "conversation";
  const preview = useOperation(
    "rewind/preview",
    { session, from },
    { enabled: ofFiles, gcTime: 0 },
  );
  const [found, setFound] = useState<FileConflict[]>([]);
  const conflicts = ofFiles ? withConflicts(preview.data?.conflicts ?? [], found) : [];
  const choices = useChoices(conflicts);
  const uncertain = useUncertain(
    preview.data?.uncertain.filter((it) => !conflicts.some(({ path }) => path === it.path)) ?? [],
  );
  const resolution = choices.resolution && {
    keep: [...(choices.resolution.keep ?? []), ...uncertain.keep],
    overwrite: [...(choices.resolution.overwrite ?? []), ...uncertain.overwrite],
  };
  const apply = useMutation({
    mutationFn: (resolution?: Resolution) =>
      change("rewind/apply", { session, from, target, resolution }),
    onSuccess({ applied, prompt }) {
      if (applied.conflicts.length > 0) return setFound(withConflicts(found, applied.conflicts));
      if (prompt) restoreDraft(session, { ...EMPTY, text: prompt });
      onClose();
    },
  });
  const { data } = preview;
  const files = data?.files.filter(({ path }) => !uncertain.keep.includes(path)) ?? [];
  const effects = data && [files, data.conflicts, data.repairs, uncertain.overwrite];
  const idle = target === "files" && effects?.every(({ length }) => length === 0);

  return (
    <>
      {ofFiles && (
        <Loaded query={preview}>
          {(rest) => (
            <>
              {files.length > 0 ? (
                <section aria-label={t("preview")} className="flex min-h-16 flex-col gap-2">
                  <h3 className="flex justify-between gap-2">
                    <span className="font-medium">{t("preview")}</span>
                    <Totals files={files} />
                  </h3>
                  <Preview
                    files={files}
                    source={(path, context) =>
                      operationQuery("rewind/diff", { session, from, path, context })
                    }
                  />
                </section>
              ) : (
                <p>{t("no-files")}</p>
              )}
              {choices.list}
              {uncertain.list}
              <Lasting {...rest} />
            </>
          )}
        </Loaded>
      )}
      <ErrorText error={apply.error} />
      <DialogActions>
        <Button onClick={onClose}>{common("cancel")}</Button>
        <Button
          variant="filled"
          disabled={!resolution || idle || (ofFiles && !data)}
          busy={apply.isPending}
          onClick={() => apply.mutate(resolution)}
        >
          {t("title")}
        </Button>
      </DialogActions>
    </>
  );
}
