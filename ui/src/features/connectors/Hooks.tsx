import type { ReactNode } from "react";
import type { HookInfo } from "@/api/generated";
import { CodeBlock } from "@/components/Code";
import { Exact } from "@/components/Exact";
import { Row, Rows, Section } from "@/components/Page";
import { Badge } from "@/components/Status";
import { t } from "./strings";

const EXAMPLE = `{ "hooks": { "pre_tool_use": [{ "matcher": "shell", "command": "./check.sh" }] } }`;

export function Hooks({ hooks }: { hooks: HookInfo[] }): ReactNode {
  return (
    <Section title={t("hooks")} description={t("hooks-hint")}>
      {hooks.length === 0 && <CodeBlock code={EXAMPLE} language="json" />}
      <Rows>
        {hooks.map(({ moment, command, file }) => (
          <Row
            key={`${file} ${moment} ${command}`}
            title={
              <code className="code font-normal">
                <Exact text={command} />
              </code>
            }
            description={file}
          >
            <Badge>{moment}</Badge>
          </Row>
        ))}
      </Rows>
    </Section>
  );
}
