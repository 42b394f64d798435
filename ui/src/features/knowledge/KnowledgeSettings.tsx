import type { ReactNode } from "react";
import { useSettings } from "@/api/settings";
import { Rows, Section } from "@/components/Page";
import { NumberRow, SwitchRow } from "@/components/SettingInput";
import { t } from "./strings";

export function KnowledgeSettings(): ReactNode {
  const { knowledge } = useSettings();
  return (
    <Section title={t("title")} description={t("settings-embeddings")}>
      <Rows>
        <NumberRow
          title={t("settings-share")}
          description={t("settings-share-hint")}
          path={["knowledge", "share"]}
          value={knowledge?.share}
        />
        <SwitchRow
          title={t("settings-distill")}
          description={t("settings-distill-hint")}
          path={["knowledge", "distill"]}
          value={knowledge?.distill}
        />
      </Rows>
    </Section>
  );
}
