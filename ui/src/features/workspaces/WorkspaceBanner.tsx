import { FolderX, ShieldQuestion } from "lucide-react";
import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import type { SessionProps } from "@/app/registry";
import { Button } from "@/components/Button";
import { Banner } from "@/components/States";
import { t } from "./strings";
import { askTrust } from "./TrustDialog";

export function WorkspaceBanner({ session }: SessionProps): ReactNode {
  const workspace = useOperation("workspace/list", {}).data?.find(
    ({ path }) => path === session.workspace,
  );
  if (workspace?.missing) {
    return (
      <Banner icon={FolderX} tone="failed">
        {t("missing", { path: workspace.path })}
      </Banner>
    );
  }
  if (workspace?.trusted !== null || session.trusted) return null;
  return (
    <Banner
      icon={ShieldQuestion}
      action={<Button onClick={() => askTrust(workspace)}>{t("trust-review")}</Button>}
    >
      {t("trust-undecided")}
    </Banner>
  );
}
