import { useMutation } from "@tanstack/react-query";
import { TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";
import { change } from "@/api/client";
import type { Applied, FileConflict, Resolution } from "@/api/generated";
import { Button } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Segmented } from "@/components/Form";
import { Row, Rows } from "@/components/Page";
import { ErrorText } from "@/components/States";
import { toast, toastError } from "@/components/Toasts";
import { common } from "@/lib/strings";
import { t } from "./strings";

type Verdict = "keep" | "overwrite";

export type Choices = {
  /** Absent until the person has decided on each file. */
  resolution?: Resolution;
  list: ReactNode;
};

/** Lets the person decide what happens to each file in conflict. Nothing is chosen for them. */
export function useChoices(conflicts: FileConflict[]): Choices {
  const [chosen, setChosen] = useState(new Map<string, Verdict>());
  const verdictOf = ({ path, reason }: FileConflict): Verdict | "" =>
    reason === "blocked" ? "keep" : (chosen.get(path) ?? "");
  const given = (verdict: Verdict): string[] =>
    conflicts.filter((it) => verdictOf(it) === verdict).map(({ path }) => path);

  const list = conflicts.length > 0 && (
    <section aria-label={t("conflicts")} className="flex flex-col gap-2">
      <h3 className="font-medium">{t("conflicts-count", { count: conflicts.length })}</h3>
      <Rows>
        {conflicts.map((conflict) => (
          <Row
            key={conflict.path}
            icon={<TriangleAlert className="text-needs" />}
            title={conflict.path}
            description={t(`conflict-${conflict.reason}`)}
          >
            {conflict.reason !== "blocked" && (
              <Segmented<Verdict | "">
                label={conflict.path}
                value={verdictOf(conflict)}
                choices={[
                  { value: "keep", label: t("conflict-keep") },
                  { value: "overwrite", label: t("conflict-overwrite") },
                ]}
                onChange={(verdict) =>
                  verdict && setChosen(new Map(chosen).set(conflict.path, verdict))
                }
              />
            )}
          </Row>
        ))}
      </Rows>
    </section>
  );
  const resolution = { keep: given("keep"), overwrite: given("overwrite") };
  return { list, resolution: conflicts.every(verdictOf) ? resolution : undefined };
}

/** Conflicts that a later try found, beside those known before. */
export function withConflicts(known: FileConflict[], found: FileConflict[]): FileConflict[] {
  return [...new Map([...known, ...found].map((it) => [it.path, it])).values()];
}

type Undo = (resolution: Resolution) => Promise<Applied>;

type Direction = "undo" | "redo";

/** Takes something back, or its undoing, and asks about each file that has changed since. */
export async function undo(apply: Undo, direction: Direction = "undo"): Promise<void> {
  const conflicts = (await apply({}).catch(toastError))?.conflicts;
  const verb = direction === "undo" ? common("undo") : t("redo");
  if (conflicts?.length === 0) toast(t(direction === "undo" ? "undone" : "redone"));
  else if (conflicts)
    openDialog((close) => (
      <UndoDialog verb={verb} apply={apply} first={conflicts} onClose={close} />
    ));
}

/** Says what was done to files, with the way back. */
export function offerUndo(text: string, { record }: Applied): void {
  if (record?.kind === "kept") offerToUndo(text, record.id);
  else toast(text);
}

export function offerToUndo(text: string, record: string): void {
  const run = () => undo((resolution) => change("changes/undo", { record, resolution }));
  toast(text, { label: common("undo"), run });
}

function UndoDialog(props: {
  verb: string;
  apply: Undo;
  first: FileConflict[];
  onClose(): void;
}): ReactNode {
  const { verb, apply, first, onClose } = props;
  const [conflicts, setConflicts] = useState(first);
  const { list, resolution } = useChoices(conflicts);
  const again = useMutation({
    mutationFn: apply,
    onSuccess: ({ conflicts: found }) =>
      found.length > 0 ? setConflicts(withConflicts(conflicts, found)) : onClose(),
  });
  return (
    <Dialog calm title={verb} description={t("undo-conflicts")} onClose={onClose}>
      {list}
      <ErrorText error={again.error} />
      <DialogActions>
        <Button onClick={onClose}>{common("cancel")}</Button>
        <Button
          variant="filled"
          disabled={!resolution}
          busy={again.isPending}
          onClick={() => resolution && again.mutate(resolution)}
        >
          {verb}
        </Button>
      </DialogActions>
    </Dialog>
  );
}
