import { Plus, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useChange } from "@/api/client";
import type { Comparison, ModelChoice } from "@/api/generated";
import { navigate } from "@/app/navigation";
import type { ComposerTarget } from "@/app/registry";
import { Button, IconButton } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Form, TextArea } from "@/components/Form";
import { ErrorText } from "@/components/States";
import { editDraft, useDraft } from "@/features/composer/drafts";
import { draftKey } from "@/features/composer/send";
import { ModelButton } from "@/features/providers/ModelPicker";
import { useStartingChoice } from "@/features/providers/model";
import { common } from "@/lib/strings";
import { comparisonParam } from "./Comparisons";
import { t } from "./strings";

const MOST = 4;

export function trySeveralWays(target: ComposerTarget): void {
  openDialog((close) => <AttemptsDialog target={target} onClose={close} />);
}

/** Its task is the composer's draft, so closing it loses nothing. */
function AttemptsDialog({
  target,
  onClose,
}: {
  target: ComposerTarget;
  onClose(): void;
}): ReactNode {
  const { workspace, options } = target;
  const key = draftKey(target);
  const { text, pastes, images } = useDraft(key);
  const starting = useStartingChoice();
  const first = options.model ?? starting;
  const [models, setModels] = useState<ModelChoice[]>([first, first]);
  const start = useChange("attempt/start");

  function onSuccess({ id }: Comparison): void {
    editDraft(key, () => ({ text: "", pastes: [] }));
    navigate("compare", comparisonParam(id, workspace));
    onClose();
  }
  const task = {
    workspace,
    text: [text, ...pastes].join("\n\n").trim(),
    models,
    mode: options.mode,
  };

  return (
    <Dialog title={t("title")} description={t("hint")} onClose={onClose}>
      <Form className="flex flex-col gap-3" onSubmit={() => start.mutate(task, { onSuccess })}>
        <TextArea
          autoFocus
          rows={4}
          aria-label={t("task")}
          placeholder={t("task.placeholder")}
          value={text}
          onChange={(event) => editDraft(key, () => ({ text: event.target.value }))}
        />
        {images.length > 0 && <p className="text-needs">{t("noImages")}</p>}
        <ol className="flex flex-col gap-2">
          {models.map((model, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: an attempt has only its place
            <li key={index} className="flex items-center gap-2">
              <span className="w-20 text-muted">{t("attempt", { number: index + 1 })}</span>
              <ModelButton
                variant="outline"
                roles
                current={model}
                onPick={(picked) => setModels(models.with(index, picked))}
              />
              {models.length > 1 && (
                <IconButton
                  icon={X}
                  label={common("remove")}
                  onClick={() => setModels(models.toSpliced(index, 1))}
                />
              )}
            </li>
          ))}
        </ol>
        <ErrorText error={start.error} />
        <DialogActions>
          {models.length < MOST && (
            <Button
              variant="ghost"
              icon={Plus}
              className="mr-auto -ml-2"
              onClick={() => setModels([...models, first])}
            >
              {t("add")}
            </Button>
          )}
          <Button onClick={onClose}>{common("cancel")}</Button>
          <Button type="submit" variant="filled" disabled={!task.text} busy={start.isPending}>
            {t("start", { count: models.length })}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
