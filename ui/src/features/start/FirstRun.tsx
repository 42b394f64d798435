import { clsx } from "clsx";
import { Check, FolderPlus } from "lucide-react";
import type { ReactNode } from "react";
import type { ModelChoice, Workspace } from "@/api/generated";
import { Button } from "@/components/Button";
import { ConnectModel } from "@/features/providers/ConnectModel";
import { nameOf } from "@/features/providers/model";
import { WslOffer } from "@/features/remotes/WslOffer";
import { SandboxStatus } from "@/features/safety/SandboxStatus";
import { chooseWorkspace } from "@/features/workspaces/open";
import icon from "../../../../icons/icon.svg";
import { t } from "./strings";

export function FirstRun({
  model,
  workspace,
}: {
  model?: ModelChoice;
  workspace?: Workspace;
}): ReactNode {
  return (
    <div className="min-h-0 flex-1 overflow-y-auto">
      <div className="mx-auto flex max-w-140 flex-col gap-8 px-6 pt-[9vh] pb-8">
        <header className="flex flex-col gap-1">
          <img src={icon} alt="" className="mb-3 size-12" />
          <h2 className="text-title font-semibold tracking-tight">{t("welcome")}</h2>
          <p className="text-prose text-muted">{t("welcome-hint")}</p>
        </header>
        <WslOffer />
        <ol className="flex flex-col gap-6">
          <Step
            number={1}
            title={t("model")}
            hint={t("model-hint")}
            result={model && nameOf(model)}
          >
            <ConnectModel />
          </Step>
          <Step number={2} title={t("folder")} hint={t("folder-hint")} result={workspace?.path}>
            <Button
              variant={model ? "filled" : "outline"}
              icon={FolderPlus}
              className="self-start"
              onClick={chooseWorkspace}
            >
              {t("folder-choose")}
            </Button>
          </Step>
          <Step number={3} title={t("task")} hint={t("task-hint")} />
        </ol>
        <div className="border-t pt-4">
          <SandboxStatus />
        </div>
      </div>
    </div>
  );
}

type StepProps = {
  number: number;
  title: string;
  hint: string;
  result?: string;
  children?: ReactNode;
};

function Step({ number, title, hint, result, children }: StepProps): ReactNode {
  return (
    <li className="flex gap-3">
      <span
        className={clsx(
          "flex size-5.5 shrink-0 items-center justify-center rounded-full text-detail font-medium",
          result ? "bg-added text-done" : "bg-selected text-muted",
        )}
      >
        {result ? <Check role="img" aria-label={t("done")} className="size-3.5" /> : number}
      </span>
      <div className="flex min-w-0 flex-1 flex-col gap-3">
        <div>
          <h3 className="text-prose font-medium">{title}</h3>
          <p className="text-muted wrap-anywhere">{result ?? hint}</p>
        </div>
        {!result && children}
      </div>
    </li>
  );
}
