import {
  Blocks,
  BookOpen,
  Bot,
  FileText,
  type LucideIcon,
  Server,
  Sparkles,
  Webhook,
} from "lucide-react";
import type { ReactNode } from "react";
import { useChange, useOperation } from "@/api/client";
import type { LoadableKind, Workspace } from "@/api/generated";
import { Button } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Exact } from "@/components/Exact";
import { ErrorText, Loaded } from "@/components/States";
import { scrollable } from "@/lib/scrollable";
import { relativePath } from "@/lib/text";
import { t } from "./strings";

const ICONS: Record<LoadableKind, LucideIcon> = {
  instructions: FileText,
  knowledge: BookOpen,
  skills: Sparkles,
  modules: Blocks,
  agents: Bot,
  servers: Server,
  hooks: Webhook,
};

export function askTrust(workspace: Workspace): void {
  openDialog((close) => <TrustDialog workspace={workspace} onClose={close} />);
}

function TrustDialog({ workspace, onClose }: { workspace: Workspace; onClose(): void }): ReactNode {
  const { path, name } = workspace;
  const loadables = useOperation("workspace/inspect", { workspace: path }, { gcTime: 0 });
  const trust = useChange("workspace/trust");
  const answer = (trusted: boolean): void =>
    trust.mutate({ workspace: path, trusted }, { onSuccess: onClose });
  return (
    <Dialog calm title={t("trust-title", { name })} description={path} onClose={onClose}>
      <Loaded query={loadables}>
        {(list) => (
          <div className="flex flex-col gap-2">
            <p>{t(list.length > 0 ? "trust-loads" : "trust-nothing")}</p>
            <ul
              ref={scrollable}
              className="max-h-56 divide-y overflow-y-auto border-y empty:hidden"
            >
              {list.map((loadable) => {
                const Icon = ICONS[loadable.kind];
                return (
                  <li
                    key={loadable.kind + loadable.path}
                    className="flex items-center gap-2 py-1.5"
                  >
                    <Icon className="text-muted" />
                    <span className="code flex-1 wrap-anywhere">
                      <Exact text={relativePath(loadable.path, path)} />
                    </span>
                    <span className="text-detail text-muted">{t(`loads-${loadable.kind}`)}</span>
                  </li>
                );
              })}
            </ul>
          </div>
        )}
      </Loaded>
      <p className="text-muted">{t("trust-meaning")}</p>
      <ErrorText error={trust.error} />
      <DialogActions>
        <Button onClick={() => answer(false)}>{t("trust-no")}</Button>
        <Button variant="filled" disabled={!loadables.data} onClick={() => answer(true)}>
          {t("trust-yes")}
        </Button>
      </DialogActions>
    </Dialog>
  );
}
