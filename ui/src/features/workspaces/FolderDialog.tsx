import { keepPreviousData, useMutation } from "@tanstack/react-query";
import { CornerLeftUp, Folder } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useRef, useState } from "react";
import { useOperation } from "@/api/client";
import { Button } from "@/components/Button";
import { Dialog, DialogActions } from "@/components/Dialog";
import { Form, Input } from "@/components/Form";
import { ErrorText } from "@/components/States";
import { common } from "@/lib/strings";
import { t } from "./strings";

const SHOWN = 300;

function withSlash(path: string): string {
  return /[\\/]$/.test(path) ? path : path + (path.startsWith("/") ? "/" : "\\");
}

type FolderDialogProps = {
  onChoose(path: string): Promise<void>;
  /** The system's own dialog, where there is one. */
  onBrowse?(): Promise<string | null | undefined>;
  onClose(): void;
  /** Under the list. */
  children?: ReactNode;
};

/** Takes a typed path, and lists the folders that would complete it. */
export function FolderDialog({
  onChoose,
  onBrowse,
  onClose,
  children,
}: FolderDialogProps): ReactNode {
  const field = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState<string>();
  const [, parent, partial = ""] = /^(.*[\\/])?(.*)$/.exec(typed ?? "") ?? [];
  const { data: folder, error } = useOperation(
    "folder/list",
    { path: parent },
    { placeholderData: keepPreviousData, gcTime: 0 },
  );
  const path = typed ?? (folder ? withSlash(folder.path) : "");
  const choose = useMutation({ mutationFn: onChoose, onSuccess: onClose });
  const matches = (folder?.children ?? [])
    .filter(({ name }) => name.toLowerCase().startsWith(partial.toLowerCase()))
    .slice(0, SHOWN);

  function enter(next: string): void {
    setTyped(withSlash(next));
    field.current?.focus();
  }

  function complete(event: KeyboardEvent): void {
    if (event.key !== "Tab" || event.shiftKey || !partial || !matches[0]) return;
    event.preventDefault();
    enter(matches[0].path);
  }

  async function browse(): Promise<void> {
    const picked = await onBrowse?.();
    if (picked) choose.mutate(picked);
  }

  const above = partial ? undefined : folder?.parent;
  return (
    <Dialog title={t("open")} description={t("open-hint")} onClose={onClose}>
      <Form className="flex min-h-0 flex-col gap-3" onSubmit={() => choose.mutate(path.trim())}>
        <Input
          ref={field}
          aria-label={t("path")}
          className="code shrink-0"
          value={path}
          onChange={(event) => setTyped(event.target.value)}
          onKeyDown={complete}
        />
        <div className="-mx-2 h-56 overflow-y-auto">
          {above && (
            <button
              type="button"
              className="nav-row w-full text-muted"
              onClick={() => enter(above)}
            >
              <CornerLeftUp />
              {t("up")}
            </button>
          )}
          {matches.map((child) => (
            <button
              key={child.path}
              type="button"
              className="nav-row w-full"
              onClick={() => enter(child.path)}
            >
              <Folder className="text-muted" />
              <span className="truncate">{child.name}</span>
            </button>
          ))}
        </div>
        <div className="-mx-2 flex flex-wrap gap-0.5">{children}</div>
        <ErrorText error={choose.error ?? (error?.code === "unreachable" && error)} />
        <DialogActions>
          {onBrowse && (
            <Button className="mr-auto" onClick={browse}>
              {t("browse")}
            </Button>
          )}
          <Button onClick={onClose}>{common("cancel")}</Button>
          <Button type="submit" variant="filled" disabled={!path.trim()} busy={choose.isPending}>
            {t("open-confirm")}
          </Button>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
