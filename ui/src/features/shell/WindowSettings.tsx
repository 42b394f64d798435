import type { ReactNode } from "react";
import { setSetting, useSettings } from "@/api/settings";
import { host } from "@/api/transport";
import { Button } from "@/components/Button";
import { Switch } from "@/components/Form";
import { Row, Rows, Section } from "@/components/Page";
import { toastError } from "@/components/Toasts";
import { t } from "./strings";

const SWITCHES = ["keep_running", "start_at_login", "browser_access"] as const;

export function WindowSettings(): ReactNode {
  const { window = {} } = useSettings();
  return (
    <Section title={t("title")}>
      <Rows>
        {SWITCHES.map((key) => (
          <Row key={key} title={t(key)} description={t(`${key}.hint`)}>
            {key === "browser_access" && (
              <Button onClick={() => host.openInBrowser?.().catch(toastError)}>{t("open")}</Button>
            )}
            <Switch
              label={t(key)}
              checked={window[key] ?? false}
              onChange={(on) => setSetting(["window", key], on)}
            />
          </Row>
        ))}
      </Rows>
    </Section>
  );
}
