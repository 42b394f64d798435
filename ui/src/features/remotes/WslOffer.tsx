import { ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import { LOCAL, useMachine } from "@/api/machines";
import { useRemotes } from "@/api/remotes";
import { Button } from "@/components/Button";
import { Sentence } from "@/components/Sentence";
import { chooseWorkspaceOn } from "@/features/workspaces/open";
import { addRemote, connectTo } from "./dialogs";
import { t } from "./strings";

/** Windows has no sandbox of its own, but a distribution of WSL 2 has Linux's. */
export function WslOffer(): ReactNode {
  const isLocal = useMachine() === LOCAL;
  const lacksSandbox = useOperation("app/info", {}).data?.sandbox.kind === "unavailable" && isLocal;
  const distributions = useOperation("remote/discover", {}, { enabled: lacksSandbox }).data?.wsl;
  const remotes = useRemotes();
  if (!lacksSandbox || !distributions) return null;

  function choose(wsl: string): void {
    const added = remotes.find(({ settings }) => settings.wsl === wsl)?.name;
    if (added) connectTo(added, () => chooseWorkspaceOn(added));
    else addRemote({ wsl });
  }

  return (
    <section aria-label={t("wsl")} className="flex gap-2.5 rounded-dialog border bg-panel p-3">
      <ShieldCheck className="mt-0.5 text-accent" />
      <div className="flex min-w-0 flex-col gap-2">
        <div>
          <h3 className="font-medium">{t("wsl")}</h3>
          <p className="text-muted">
            <Sentence text={t(distributions.length > 0 ? "wsl-hint" : "wsl-missing")} />
          </p>
        </div>
        <div className="flex flex-wrap gap-2 empty:hidden">
          {distributions.map((name) => (
            <Button key={name} onClick={() => choose(name)}>
              {t("wsl-use", { name })}
            </Button>
          ))}
        </div>
      </div>
    </section>
  );
}
