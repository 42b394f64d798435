import { useMutation } from "@tanstack/react-query";
import { Sparkles } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { call, useChange, useOperation } from "@/api/client";
import type { CommitInfo, FileChange, SessionId } from "@/api/generated";
import { Button } from "@/components/Button";
import { Output } from "@/components/Code";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { DiffStat } from "@/components/DiffView";
import { Checkbox, Form, TextArea } from "@/components/Form";
import { EmptyState, ErrorText, Loaded } from "@/components/States";
import { toast } from "@/components/Toasts";
import { common } from "@/lib/strings";
import { FileList } from "./ChangedFile";
import { t } from "./strings";

type CommitProps = { session: SessionId; onClose(): void };

export function commit(session: SessionId): void {
  openDialog((close) => <CommitDialog session={session} onClose={close} />);
}

function CommitDialog({ session, onClose }: CommitProps): ReactNode {
  const changes = useOperation("review/list", { session }, { staleTime: 0, gcTime: 0 });
  // Only the files that were there at first start out ticked.
  const [first, setFirst] = useState<string[]>();
  if (changes.data && !first) setFirst(changes.data.files.map(({ path }) => path));
  const branch = changes.data?.branch;
  const title = branch ? t("commit-to", { branch }) : t("commit");
  return (
    <Dialog title={title} description={t("commit-hint")} onClose={onClose}>
      <Loaded query={changes}>
        {({ files, repository }) =>
          first && files.length > 0 ? (
            <CommitForm
              session={session}
              branch={branch}
              files={files}
              first={first}
              onClose={onClose}
            />
          ) : (
            <EmptyState>{t(repository ? "none-uncommitted" : "no-repository")}</EmptyState>
          )
        }
      </Loaded>
    </Dialog>
  );
}

type FormProps = CommitProps & { branch?: string | null; files: FileChange[]; first: string[] };

function CommitForm({ session, branch, files, first, onClose }: FormProps): ReactNode {
  const [ticked, setTicked] = useState(() => new Set(first));
  const [typed, setTyped] = useState<string>();
  const draft = useMutation({
    mutationFn: (paths: string[]) => call("commit/draft", { session, paths }),
  });
  const { mutate: askForDraft } = draft;
  useEffect(() => {
    if (first.length > 0) askForDraft(first);
  }, [askForDraft, first]);
  const create = useChange("commit/create");

  const paths = files.map(({ path }) => path).filter((path) => ticked.has(path));
  const message = typed ?? draft.data ?? "";
  const [reason, ...printed] = create.error?.message.split("\n") ?? [];

  function onSuccess({ id, summary }: CommitInfo): void {
    toast(t("committed", { id: id.slice(0, 7), summary }));
    onClose();
  }

  return (
    <Form
      className="flex min-h-0 flex-col gap-3"
      onSubmit={() => create.mutate({ session, message, paths, branch }, { onSuccess })}
    >
      <TextArea
        autoFocus
        rows={4}
        aria-label={t("commit-message")}
        placeholder={t(draft.isPending ? "commit-drafting" : "commit-message")}
        className="shrink-0"
        value={message}
        onChange={(event) => setTyped(event.target.value)}
      />
      <div className="max-h-48 min-h-7 overflow-y-auto">
        <FileList files={files}>
          {({ path, added, removed }) => (
            <Checkbox
              key={path}
              checked={ticked.has(path)}
              onChange={(on) =>
                setTicked(new Set(on ? [...paths, path] : paths.filter((it) => it !== path)))
              }
            >
              <span className="flex-1 truncate">{path}</span>
              <DiffStat added={added} removed={removed} />
            </Checkbox>
          )}
        </FileList>
      </div>
      <ErrorText
        error={reason ?? (draft.error && t("commit-no-draft", { reason: draft.error.message }))}
      />
      {printed.length > 0 && <Output text={printed.join("\n").trim()} />}
      <DialogActions>
        <Button
          variant="ghost"
          icon={Sparkles}
          className="mr-auto -ml-2"
          busy={draft.isPending}
          disabled={paths.length === 0}
          onClick={() => draft.mutate(paths, { onSuccess: () => setTyped(undefined) })}
        >
          {t("commit-draft")}
        </Button>
        <Button onClick={onClose}>{common("cancel")}</Button>
        <Button
          type="submit"
          variant="filled"
          disabled={!message.trim() || paths.length === 0}
          busy={create.isPending}
        >
          {t("commit-files", { count: paths.length })}
        </Button>
      </DialogActions>
    </Form>
  );
}
