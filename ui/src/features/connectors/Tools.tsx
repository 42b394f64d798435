import { type ReactNode, useState } from "react";
import type { Connector, Decision } from "@/api/generated";
import { setSetting } from "@/api/settings";
import { Button } from "@/components/Button";
import { Input, Select } from "@/components/Form";
import { Row } from "@/components/Page";
import { Sentence } from "@/components/Sentence";
import { english } from "@/lib/localize";
import { common } from "@/lib/strings";
import { t } from "./strings";

const PAGE = 25;
const DECISIONS: Decision[] = ["allow", "ask", "deny"];

/** A connector's tools, each with what the gate does about it. */
export function Tools({ connector }: { connector: Connector }): ReactNode {
  const [search, setSearch] = useState("");
  const [limit, setLimit] = useState(PAGE);
  const wanted = search.trim().toLowerCase();
  const found = connector.tools.filter(({ name, description }) =>
    `${name} ${description}`.toLowerCase().includes(wanted),
  );
  return (
    <div className="flex flex-col gap-1 pl-4.5">
      {connector.tools.length > PAGE && (
        <Input
          aria-label={t("tools-search")}
          placeholder={t("tools-search")}
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
      )}
      <ul>
        {found.slice(0, limit).map(({ name, description, read_only, setting }) => (
          <Row key={name} title={<span className="code">{name}</span>} description={description}>
            <Select<Decision | "">
              label={name}
              value={setting ?? ""}
              choices={[
                { value: "", label: t(read_only ? "decision-reads" : "decision-writes") },
                ...DECISIONS.map((value) => ({ value, label: t(`decision-${value}`) })),
              ]}
              onChange={(chosen) =>
                setSetting(["connectors", connector.name, "tools", name], chosen || null)
              }
            />
          </Row>
        ))}
      </ul>
      {found.length > limit && (
        <Button className="self-start" onClick={() => setLimit(limit + PAGE)}>
          {common("more")}
        </Button>
      )}
      {connector.skipped.map((why) => (
        <p key={english(why)} className="text-detail text-needs wrap-anywhere">
          <Sentence text={why} />
        </p>
      ))}
    </div>
  );
}
