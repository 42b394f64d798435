import { type ReactNode, useState } from "react";
import { useOperation } from "@/api/client";
import { Button } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Field, Form, Input, Segmented } from "@/components/Form";
import { ErrorText } from "@/components/States";
import { t } from "./strings";
import { select, setEdit } from "./view";

const TYPES = ["note", "rule", "skill", "command"] as const;

export function newFile(workspace: string): void {
  openDialog((close) => <NewFileDialog workspace={workspace} onClose={close} />);
}

function NewFileDialog({ workspace, onClose }: { workspace: string; onClose(): void }): ReactNode {
  const [type, setType] = useState<(typeof TYPES)[number]>("note");
  const [title, setTitle] = useState("");
  const name = (title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join("-");
  const path = `.agents/${type}s/${name}${type === "skill" ? "/SKILL" : ""}.md`;
  const taken = useOperation("knowledge/list", { workspace }).data?.entries.some(
    (entry) => entry.path === path,
  );

  function start(): void {
    const naming = type === "skill" ? `name: ${name}` : `title: ${JSON.stringify(title.trim())}`;
    setEdit(workspace, path, { text: `---\ntype: ${type}\n${naming}\ndescription: \n---\n\n` });
    select(workspace, path);
    onClose();
  }

  return (
    <Dialog title={t("new")} onClose={onClose}>
      <Form className="flex flex-col gap-4" onSubmit={start}>
        <Field label={t("new.title")} hint={name && path}>
          <Input value={title} onChange={({ target }) => setTitle(target.value)} />
        </Field>
        <div className="flex flex-col items-start gap-1">
          <Segmented
            label={t("new.type")}
            value={type}
            choices={TYPES.map((value) => ({ value, label: t(`type.${value}`) }))}
            onChange={setType}
          />
          <p className="text-detail text-muted">{t(`use.${type}`)}</p>
        </div>
        <ErrorText error={taken && t("new.taken")} />
        <DialogActions>
          <Button type="submit" variant="filled" disabled={!name || taken}>
            {t("new.write")}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
