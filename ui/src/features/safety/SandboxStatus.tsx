import { ShieldAlert, ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import { navigate } from "@/app/navigation";
import { Button } from "@/components/Button";
import { Banner } from "@/components/States";
import { localize } from "@/lib/localize";
import { t } from "./strings";

/** Whether the sandbox works; if not, why, and how to mend it. */
export function SandboxStatus(): ReactNode {
  const sandbox = useOperation("app/info", {}).data?.sandbox;
  if (!sandbox) return null;
  const broken = sandbox.kind === "unavailable";
  return (
    <div className="flex gap-2.5">
      {broken ? (
        <ShieldAlert className="mt-0.5 text-needs" />
      ) : (
        <ShieldCheck className="mt-0.5 text-done" />
      )}
      <div className="min-w-0 wrap-anywhere">
        <p className="font-medium">{t(`sandbox-${sandbox.kind}`)}</p>
        <p className="text-muted">
          {broken ? localize(sandbox.why) : t(`sandbox-${sandbox.kind}-hint`)}
        </p>
        {broken && <p className="pt-1 whitespace-pre-wrap">{localize(sandbox.mend)}</p>}
      </div>
    </div>
  );
}

export function SandboxWarning(): ReactNode {
  if (useOperation("app/info", {}).data?.sandbox.kind !== "unavailable") return null;
  const why = <Button onClick={() => navigate("settings", "sandbox")}>{t("sandbox-why")}</Button>;
  return (
    <Banner icon={ShieldAlert} tone="needs" action={why}>
      {t("sandbox-unavailable")}
    </Banner>
  );
}
