import type { ReactNode } from "react";
import type { ToolProps } from "@/app/registry";
import { CodeBlock, Output } from "@/components/Code";

/** What a connector was sent, and what it answered. */
export function RequestBody({ input, result }: ToolProps): ReactNode {
  return (
    <>
      <CodeBlock code={JSON.stringify(input, null, 2)} language="json" />
      {result?.output && <Output text={result.output} />}
    </>
  );
}
