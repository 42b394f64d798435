import { type ReactNode, useMemo, useState } from "react";
import { Button } from "@/components/Button";
import { CodeBlock } from "@/components/Code";
import { t } from "./strings";

const PAGE_CHARACTERS = 30_000;

/** A value, indented and coloured. A long one comes a part at a time. */
export function Json({ value }: { value: unknown }): ReactNode {
  const text = useMemo(() => JSON.stringify(value, null, 2), [value]);
  const [limit, setLimit] = useState(PAGE_CHARACTERS);
  return (
    <div className="[&_pre]:whitespace-pre-wrap [&_pre]:wrap-anywhere">
      <CodeBlock code={text.slice(0, limit)} copy={text} language="json" />
      {text.length > limit && (
        <Button className="mt-2" onClick={() => setLimit(limit * 2)}>
          {t("more", { count: text.length - limit })}
        </Button>
      )}
    </div>
  );
}
