import type { ReactNode } from "react";
import { useSettings } from "@/api/settings";
import { Row, Rows, Section } from "@/components/Page";
import { NumberSetting, SettingInput } from "@/components/SettingInput";
import { t } from "./strings";

export function FileSettings(): ReactNode {
  const { checkpoints, editor } = useSettings();
  return (
    <Section title={t("settings")}>
      <Rows>
        <Row title={t("size")} description={t("size-hint")}>
          <NumberSetting
            aria-label={t("size")}
            path={["checkpoints", "max_megabytes"]}
            value={checkpoints?.max_megabytes}
            least={1}
          />
          <span className="text-muted">{t("size-unit")}</span>
        </Row>
        <Row title={t("editor")} description={t("editor-hint")}>
          <SettingInput
            aria-label={t("editor")}
            placeholder="zed {file}:{line}"
            className="code w-64"
            path={["editor"]}
            value={editor}
          />
        </Row>
      </Rows>
    </Section>
  );
}
