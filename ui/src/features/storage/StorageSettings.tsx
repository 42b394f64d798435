import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { call, useOperation } from "@/api/client";
import type { Freed, StorageKind, StorageUse } from "@/api/generated";
import { navigate } from "@/app/navigation";
import { Button } from "@/components/Button";
import { openDialog } from "@/components/Dialog";
import { FormDialog } from "@/components/FormDialog";
import { Row, Rows, Section } from "@/components/Page";
import { Loaded } from "@/components/States";
import { toast, toastError } from "@/components/Toasts";
import { formatBytes } from "@/lib/format";
import { t } from "./strings";

const FREEABLE = ["deleted_sessions", "checkpoints", "layer", "index", "damaged"] as const;

type Freeable = (typeof FREEABLE)[number];

function isFreeable(kind: StorageKind): kind is Freeable {
  return FREEABLE.some((freeable) => freeable === kind);
}

function total(uses: StorageUse[]): string {
  return formatBytes(uses.reduce((sum, { bytes }) => sum + bytes, 0));
}

function tellFreed({ bytes }: Freed): void {
  toast(bytes > 0 ? t("freed", { size: formatBytes(bytes) }) : t("freed-nothing"));
}

export function StorageSettings(): ReactNode {
  const storage = useOperation("storage/list", {}, { gcTime: 0 });
  const clean = useMutation({
    mutationFn: () => call("storage/clean", {}),
    onSuccess: tellFreed,
    onError: toastError,
  });
  return (
    <>
      <Section title={t("title")}>
        <Rows>
          <Row
            title={storage.data ? t("total", { size: total(storage.data) }) : t("measuring")}
            description={t("clean-hint")}
          >
            <Button busy={clean.isPending} onClick={() => clean.mutate()}>
              {t("clean")}
            </Button>
          </Row>
        </Rows>
      </Section>
      <Loaded query={storage}>
        {(uses) =>
          [...new Set(uses.map(({ workspace }) => workspace))].map((workspace) => (
            <Project
              key={workspace}
              workspace={workspace}
              uses={uses.filter((use) => use.workspace === workspace)}
            />
          ))
        }
      </Loaded>
    </>
  );
}

function Project({ workspace, uses }: { workspace: string | null; uses: StorageUse[] }): ReactNode {
  return (
    <Section
      title={workspace === null ? t("shared") : (workspace.split(/[\\/]/).at(-1) ?? workspace)}
      description={workspace ?? undefined}
      action={<span className="font-medium tabular-nums">{total(uses)}</span>}
    >
      <Rows>
        {uses.map((use) => (
          <Row key={use.kind} title={t(`kind-${use.kind}`)} description={t(`hint-${use.kind}`)}>
            <Action use={use} />
            <span className="w-16 text-right text-muted tabular-nums">
              {formatBytes(use.bytes)}
            </span>
          </Row>
        ))}
      </Rows>
    </Section>
  );
}

function Action({ use: { kind, workspace } }: { use: StorageUse }): ReactNode {
  if (kind === "worktrees") {
    return <Button onClick={() => navigate("worktrees")}>{t("manage")}</Button>;
  }
  if (!isFreeable(kind) || (workspace === null && kind !== "damaged")) return null;
  const confirm = (): void =>
    openDialog((close) => (
      <FormDialog
        grave
        title={t(`free-${kind}`)}
        description={t(`loss-${kind}`, { project: workspace ?? "" })}
        verb={t("free")}
        submit={() => call("storage/free", { kind, workspace }).then(tellFreed)}
        onClose={close}
      />
    ));
  return <Button onClick={confirm}>{t("free")}</Button>;
}
