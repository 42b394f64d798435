import { useMutation } from "@tanstack/react-query";
import { CircleCheck, TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { ExportFormat, SessionId } from "@/api/generated";
import { host } from "@/api/transport";
import { Button, CopyButton } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Form, Segmented } from "@/components/Form";
import { Sentence } from "@/components/Sentence";
import { ErrorText } from "@/components/States";
import { english } from "@/lib/localize";
import { common } from "@/lib/strings";
import { saveSession } from "./save";
import { t } from "./strings";

const FORMATS: ExportFormat[] = ["bundle", "markdown", "atif"];

export function exportSession(session: SessionId): void {
  openDialog((close) => <ExportDialog session={session} onClose={close} />);
}

function ExportDialog({ session, onClose }: { session: SessionId; onClose(): void }): ReactNode {
  const [format, setFormat] = useState<ExportFormat>("bundle");
  const run = useMutation({ mutationFn: () => saveSession(session, format), gcTime: 0 });

  if (run.data) {
    const { path, omissions } = run.data;
    return (
      <Dialog title={t("export")} onClose={onClose}>
        <p role="status" className="flex items-start gap-2">
          <CircleCheck className="mt-1 text-done" />
          <span className="code min-w-0 flex-1 py-0.5 wrap-anywhere">{path}</span>
          <CopyButton text={path} />
        </p>
        {omissions.map((omission) => (
          <p key={english(omission)} className="flex items-start gap-2 wrap-anywhere">
            <TriangleAlert className="mt-1 text-needs" />
            <span className="min-w-0 flex-1 py-0.5">
              <Sentence text={omission} />
            </span>
          </p>
        ))}
        <DialogActions>
          <Button autoFocus variant="filled" onClick={onClose}>
            {t("export-done")}
          </Button>
        </DialogActions>
      </Dialog>
    );
  }
  return (
    <Dialog title={t("export")} onClose={onClose}>
      <Form className="flex flex-col gap-3" onSubmit={() => run.mutate()}>
        <div>
          <Segmented
            label={t("format")}
            value={format}
            choices={FORMATS.map((value) => ({ value, label: t(`format-${value}`) }))}
            onChange={setFormat}
          />
        </div>
        <p className="min-h-10 text-muted">{t(`format-${format}-hint`)}</p>
        <ErrorText error={run.error} />
        <DialogActions>
          <Button onClick={onClose}>{common("cancel")}</Button>
          <Button type="submit" variant="filled" busy={run.isPending}>
            {t(host.pickFileToSave ? "export-save" : "export-download")}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
