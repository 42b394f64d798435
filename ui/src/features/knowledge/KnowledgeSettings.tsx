import type { ReactNode } from "react";
import { setSetting, useSettings } from "@/api/settings";
import { Switch } from "@/components/Form";
import { Row, Rows, Section } from "@/components/Page";
import { NumberSetting } from "@/components/SettingInput";
import { t } from "./strings";

export function KnowledgeSettings(): ReactNode {
  const { knowledge } = useSettings();
  return (
    <Section title={t("title")} description={t("settings.embeddings")}>
      <Rows>
        <Row title={t("settings.share")} description={t("settings.share.hint")}>
          <NumberSetting
            aria-label={t("settings.share")}
            className="w-20"
            path={["knowledge", "share"]}
            value={knowledge?.share}
          />
        </Row>
        <Row title={t("settings.distill")} description={t("settings.distill.hint")}>
          <Switch
            label={t("settings.distill")}
            checked={knowledge?.distill ?? false}
            onChange={(on) => setSetting(["knowledge", "distill"], on)}
          />
        </Row>
      </Rows>
    </Section>
  );
}
