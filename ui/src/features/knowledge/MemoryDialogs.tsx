import { type ReactNode, useState } from "react";
import { change, useChange, useOperation } from "@/api/client";
import type { Memory, MemoryKind, SessionId } from "@/api/generated";
import { knownSession, titleOf, updateSession } from "@/api/sessions";
import { Button } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Field, Input, SelectField, TextArea } from "@/components/Form";
import { FormDialog } from "@/components/FormDialog";
import { Row, Rows } from "@/components/Page";
import { ErrorText, Loaded } from "@/components/States";
import { COMMAS, entriesOf } from "@/lib/fields";
import { formatTime } from "@/lib/format";
import { common } from "@/lib/strings";
import { t } from "./strings";

const KINDS: MemoryKind[] = [
  "project",
  "user",
  "failure",
  "procedural",
  "skill_library",
  "evaluation",
  "episodic",
  "task",
];

type Closing = { onClose(): void };

export function editMemory(workspace: string, memory?: Memory): void {
  openDialog((close) => <Edit workspace={workspace} memory={memory} onClose={close} />);
}

export function showRevisions(memory: Memory): void {
  openDialog((close) => <Revisions memory={memory} onClose={close} />);
}

export function forget(memory: Memory): void {
  openDialog((close) => <Forget memory={memory} onClose={close} />);
}

function Edit({
  workspace,
  memory,
  onClose,
}: Closing & { workspace: string; memory?: Memory }): ReactNode {
  const [content, setContent] = useState(memory?.content ?? "");
  const [kind, setKind] = useState(memory?.kind ?? "project");
  const [files, setFiles] = useState(memory?.files.map(({ path }) => path).join(", ") ?? "");

  function save(): Promise<unknown> {
    const draft = {
      kind,
      content,
      tags: memory?.tags,
      parents: memory?.parents.map(({ id }) => id),
      files: entriesOf(files, COMMAS),
    };
    const replaces = memory && { id: memory.id, revision: memory.revision };
    return change("memory/save", { workspace, draft, replaces });
  }

  return (
    <FormDialog
      title={t(memory ? "memory-edit" : "memory-add")}
      ready={content.trim() !== ""}
      submit={save}
      onClose={onClose}
    >
      <Field label={t("memory-content")}>
        <TextArea rows={5} value={content} onChange={({ target }) => setContent(target.value)} />
      </Field>
      <SelectField
        label={t("memory-kind")}
        value={kind}
        choices={KINDS.map((value) => ({ value, label: t(`kind-${value}`) }))}
        onChange={setKind}
      />
      <Field label={t("memory-files")} hint={t("memory-files-hint")}>
        <Input value={files} onChange={({ target }) => setFiles(target.value)} />
      </Field>
    </FormDialog>
  );
}

function Revisions({ memory, onClose }: Closing & { memory: Memory }): ReactNode {
  const history = useOperation("memory/history", { id: memory.id }, { gcTime: 0 });
  return (
    <Dialog title={t("memory-revisions")} onClose={onClose}>
      <Loaded query={history}>
        {(revisions) => (
          <Rows>
            {revisions.map(({ revision, content, status, source, updated }) => (
              <Row
                key={revision}
                title={<span className="font-normal whitespace-pre-wrap">{content}</span>}
                description={[
                  formatTime(updated),
                  t(`status-${status}`),
                  t(`source-${source.kind}`),
                ].join(" · ")}
              />
            ))}
          </Rows>
        )}
      </Loaded>
    </Dialog>
  );
}

function Forget({ memory, onClose }: Closing & { memory: Memory }): ReactNode {
  const erase = useChange("memory/forget");
  if (erase.data?.sessions.length)
    return <Holders sessions={erase.data.sessions} onClose={onClose} />;
  const confirm = (): void =>
    erase.mutate(
      { id: memory.id },
      { onSuccess: ({ sessions }) => sessions.length === 0 && onClose() },
    );
  return (
    <Dialog calm title={t("forget-title")} description={memory.title} onClose={onClose}>
      <p>{t("forget-meaning")}</p>
      <ErrorText error={erase.error} />
      <DialogActions>
        <Button onClick={onClose}>{common("cancel")}</Button>
        <Button variant="danger" busy={erase.isPending} onClick={confirm}>
          {t("forget-confirm")}
        </Button>
      </DialogActions>
    </Dialog>
  );
}

function Holders({ sessions, onClose }: Closing & { sessions: SessionId[] }): ReactNode {
  const count = sessions.length;
  function remove(): void {
    for (const session of sessions) updateSession(session, { deleted: true });
    onClose();
  }
  return (
    <Dialog
      calm
      title={t("forget-done")}
      description={t("forget-holders", { count })}
      onClose={onClose}
    >
      <Rows>
        {sessions.map((id) => (
          <Row key={id} title={titleOf(knownSession(id) ?? { title: id })} />
        ))}
      </Rows>
      <DialogActions>
        <Button onClick={onClose}>{t("forget-keep", { count })}</Button>
        <Button variant="danger" onClick={remove}>
          {t("forget-delete", { count })}
        </Button>
      </DialogActions>
    </Dialog>
  );
}
