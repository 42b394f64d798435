import { CircleAlert, DatabaseBackup, Unplug } from "lucide-react";
import { type ReactNode, useState } from "react";
import { refresh, useOperation } from "@/api/client";
import { useConnection } from "@/api/signals";
import { Button } from "@/components/Button";
import { Banner } from "@/components/States";
import { RecoveryOffer } from "@/features/session/RecoveryOffer";
import { localize } from "@/lib/localize";
import { common } from "@/lib/strings";

/** What is wrong with Tiller itself, above every page. */
export function Banners(): ReactNode {
  const info = useOperation("app/info", {}).data;
  const lost = useConnection((connection) => connection.lost);
  const [noted, setNoted] = useState(false);
  return (
    <>
      {lost && <Banner icon={Unplug}>{common("reconnecting")}</Banner>}
      {info?.settings_error && (
        <Banner
          icon={CircleAlert}
          tone="failed"
          action={<Button onClick={refresh}>{common("retry")}</Button>}
        >
          {localize(info.settings_error.message)}
        </Banner>
      )}
      {info?.repaired && !noted && (
        <Banner
          icon={DatabaseBackup}
          tone="needs"
          action={<Button onClick={() => setNoted(true)}>{common("close")}</Button>}
        >
          {localize(info.repaired)}
        </Banner>
      )}
      <RecoveryOffer />
    </>
  );
}
