import type { ReactNode } from "react";
import type { ToolProps } from "@/app/registry";
import { CodeBlock, Output } from "@/components/Code";

/** What a connector was sent, and what it answered. */
export function RequestBody({ tool, input, result }: ToolProps): ReactNode {
  const sent = tool === "tool_call" ? (input.arguments ?? {}) : input;
  return (
    <>
      <CodeBlock code={JSON.stringify(sent, null, 2)} language="json" />
      {result?.output && <Output text={result.output} />}
    </>
  );
}
