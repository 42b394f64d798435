import type { ReactNode } from "react";
import { setSetting, useSettings } from "@/api/settings";
import { AgentSelect } from "@/components/AgentSelect";
import { Segmented } from "@/components/Form";
import { Row, Rows, Section } from "@/components/Page";
import { NumberRow, SwitchRow } from "@/components/SettingInput";
import { MODES } from "@/features/composer/ModePicker";
import { common } from "@/lib/strings";
import { t } from "./strings";

export function ChatApi({ workspace }: { workspace: string }): ReactNode {
  const { agent, mode = "ask", phases = false, requests_per_minute } = useSettings().chat ?? {};
  return (
    <Section title={t("tab-chat")} description={t("chat-hint")}>
      <Rows>
        <Row title={common("agent")}>
          <AgentSelect
            label={common("agent")}
            workspace={workspace}
            value={agent ?? ""}
            onChange={(name) => setSetting(["chat", "agent"], name || null)}
          />
        </Row>
        <Row title={common("mode")} description={common(`mode-${mode}-hint`)}>
          <Segmented
            label={common("mode")}
            value={mode}
            choices={MODES.map((value) => ({ value, label: common(`mode-${value}`) }))}
            onChange={(value) => setSetting(["chat", "mode"], value)}
          />
        </Row>
        <SwitchRow title={t("chat-phases")} path={["chat", "phases"]} value={phases} />
        <NumberRow
          title={t("chat-rate")}
          least={1}
          path={["chat", "requests_per_minute"]}
          value={requests_per_minute}
        />
      </Rows>
    </Section>
  );
}
