import type { ReactNode } from "react";
import { useSettings } from "@/api/settings";
import { host } from "@/api/transport";
import { Button } from "@/components/Button";
import { Rows, Section } from "@/components/Page";
import { SwitchRow } from "@/components/SettingInput";
import { toastError } from "@/components/Toasts";
import { t } from "./strings";

const SWITCHES = ["keep_running", "start_at_login", "browser_access"] as const;

export function WindowSettings(): ReactNode {
  const { window = {} } = useSettings();
  return (
    <Section title={t("title")}>
      <Rows>
        {SWITCHES.map((key) => (
          <SwitchRow
            key={key}
            title={t(key)}
            description={t(`${key}-hint`)}
            path={["window", key]}
            value={window[key]}
          >
            {key === "browser_access" && (
              <Button onClick={() => host.openInBrowser?.().catch(toastError)}>{t("open")}</Button>
            )}
          </SwitchRow>
        ))}
      </Rows>
    </Section>
  );
}
