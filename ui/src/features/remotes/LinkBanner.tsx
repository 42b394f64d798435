import { Unplug } from "lucide-react";
import type { ReactNode } from "react";
import { useMachine } from "@/api/machines";
import { useRemotes } from "@/api/remotes";
import { Button } from "@/components/Button";
import { Banner } from "@/components/States";
import { connectTo } from "./dialogs";
import { t } from "./strings";

/** Says that what is on screen may be out of date. */
export function LinkBanner(): ReactNode {
  const remote = useMachine();
  const kind = useRemotes().find(({ name }) => name === remote)?.state.kind;
  if (kind !== "lost" && kind !== "failed") return null;
  const action = <Button onClick={() => connectTo(remote)}>{t("connect")}</Button>;
  return (
    <Banner icon={Unplug} tone={kind === "lost" ? "needs" : "failed"} action={action}>
      {t(`banner-${kind}`, { remote })}
    </Banner>
  );
}
