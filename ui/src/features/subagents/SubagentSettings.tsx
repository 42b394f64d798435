import type { ReactNode } from "react";
import type { Tier } from "@/api/generated";
import { setSetting, useSettings } from "@/api/settings";
import { Segmented } from "@/components/Form";
import { Row, Rows, Section } from "@/components/Page";
import { NumberRow } from "@/components/SettingInput";
import { t } from "./strings";

const TIERS: Tier[] = ["economy", "strong", "frontier"];
const DELEGATION = ["total", "strong", "frontier", "max_effort", "in_flight", "depth"] as const;
const SCRIPTS = ["calls", "agents", "megabytes", "seconds"] as const;

export function SubagentSettings(): ReactNode {
  const { delegation, scripts, roles = {} } = useSettings();
  const tiers = delegation?.tiers ?? {};
  const working = Object.entries(roles).filter(([role]) => role !== "embedding");
  const routes = new Set([...working.flatMap(([, routes]) => routes), ...Object.keys(tiers)]);
  return (
    <>
      <Section title={t("title")} description={t("delegation-hint")}>
        <Rows>
          {DELEGATION.map((key) => (
            <NumberRow
              key={key}
              title={t(`delegation-${key}`)}
              path={["delegation", key]}
              value={delegation?.[key]}
            />
          ))}
        </Rows>
      </Section>
      {routes.size > 0 && (
        <Section title={t("tiers")} description={t("tiers-hint")}>
          <Rows>
            {[...routes].map((route) => (
              <Row key={route} title={route}>
                <Segmented
                  label={route}
                  value={tiers[route] ?? "economy"}
                  choices={TIERS.map((value) => ({ value, label: t(`tier-${value}`) }))}
                  onChange={(tier) =>
                    setSetting(["delegation", "tiers", route], tier === "economy" ? null : tier)
                  }
                />
              </Row>
            ))}
          </Rows>
        </Section>
      )}
      <Section title={t("scripts")} description={t("scripts-hint")}>
        <Rows>
          {SCRIPTS.map((key) => (
            <NumberRow
              key={key}
              title={t(`scripts-${key}`)}
              path={["scripts", key]}
              value={scripts?.[key]}
            />
          ))}
        </Rows>
      </Section>
    </>
  );
}
