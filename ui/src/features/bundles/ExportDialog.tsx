import { CircleCheck } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useChange } from "@/api/client";
import type { ExportFormat, SessionId } from "@/api/generated";
import { Button, CopyButton } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Field, Form, Input, Segmented } from "@/components/Form";
import { ErrorText } from "@/components/States";
import { common } from "@/lib/strings";
import { t } from "./strings";

const FORMATS: ExportFormat[] = ["bundle", "markdown"];

export function exportSession(session: SessionId): void {
  openDialog((close) => <ExportDialog session={session} onClose={close} />);
}

function ExportDialog({ session, onClose }: { session: SessionId; onClose(): void }): ReactNode {
  const [format, setFormat] = useState<ExportFormat>("bundle");
  const [path, setPath] = useState("");
  const run = useChange("session/export");

  if (run.data !== undefined) {
    return (
      <Dialog title={t("export")} onClose={onClose}>
        <p role="status" className="flex items-start gap-2">
          <CircleCheck className="mt-1 text-done" />
          <span className="code min-w-0 flex-1 py-0.5 wrap-anywhere">{run.data}</span>
          <CopyButton text={run.data} />
        </p>
        <DialogActions>
          <Button autoFocus variant="filled" onClick={onClose}>
            {t("export.done")}
          </Button>
        </DialogActions>
      </Dialog>
    );
  }
  return (
    <Dialog title={t("export")} onClose={onClose}>
      <Form
        className="flex flex-col gap-3"
        onSubmit={() => run.mutate({ session, format, path: path.trim() || null })}
      >
        <div>
          <Segmented
            label={t("format")}
            value={format}
            choices={FORMATS.map((value) => ({ value, label: t(`format.${value}`) }))}
            onChange={setFormat}
          />
        </div>
        <p className="min-h-10 text-muted">{t(`format.${format}.hint`)}</p>
        <Field label={t("export.path")}>
          <Input
            placeholder={t("export.path.placeholder")}
            value={path}
            onChange={(event) => setPath(event.target.value)}
          />
        </Field>
        <ErrorText error={run.error} />
        <DialogActions>
          <Button onClick={onClose}>{common("cancel")}</Button>
          <Button type="submit" variant="filled" busy={run.isPending}>
            {t("export.confirm")}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
