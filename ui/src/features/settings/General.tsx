import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import { setSetting, useSettings } from "@/api/settings";
import { host } from "@/api/transport";
import { THEMES } from "@/app/theme";
import { CopyButton } from "@/components/Button";
import { Segmented, Switch } from "@/components/Form";
import { Row, Rows, Section } from "@/components/Page";
import { toastError } from "@/components/Toasts";
import { MODES } from "@/features/composer/ModePicker";
import { LANGUAGES } from "@/lib/i18n";
import { common } from "@/lib/strings";
import { t } from "./strings";

async function setNotifications(wanted: boolean): Promise<void> {
  setSetting(["window", "notifications"], wanted);
  if (wanted && !(await host.allowNotifications())) toastError(t("notifications-blocked"));
}

export function General(): ReactNode {
  const { mode = "auto", window = {} } = useSettings();
  const info = useOperation("app/info", {}).data;
  return (
    <>
      <Section title={t("general")}>
        <Rows>
          <Row title={t("mode")} description={common(`mode-${mode}-hint`)}>
            <Segmented
              label={t("mode")}
              value={mode}
              choices={MODES.map((value) => ({ value, label: common(`mode-${value}`) }))}
              onChange={(value) => setSetting(["mode"], value)}
            />
          </Row>
          <Row title={t("theme")}>
            <Segmented
              label={t("theme")}
              value={window.theme ?? "system"}
              choices={THEMES.map((value) => ({ value, label: t(`theme-${value}`) }))}
              onChange={(value) => setSetting(["window", "theme"], value)}
            />
          </Row>
          <Row title={t("language")}>
            <Segmented
              label={t("language")}
              value={window.language ?? "system"}
              choices={Object.entries({ system: t("theme-system"), ...LANGUAGES }).map(
                ([value, label]) => ({ value, label }),
              )}
              onChange={(value) =>
                setSetting(["window", "language"], value === "system" ? null : value)
              }
            />
          </Row>
          <Row title={t("notifications")} description={t("notifications-hint")}>
            <Switch
              label={t("notifications")}
              checked={window.notifications ?? true}
              onChange={setNotifications}
            />
          </Row>
        </Rows>
      </Section>
      {info && (
        <Section title={t("about")}>
          <Rows>
            <Row title={t("file")} description={info.settings_file}>
              <CopyButton text={info.settings_file} />
            </Row>
            <Row title={t("version")}>
              <span className="text-muted tabular-nums">{info.version}</span>
            </Row>
          </Rows>
        </Section>
      )}
    </>
  );
}
