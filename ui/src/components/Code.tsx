import { clsx } from "clsx";
import { memo, type ReactNode } from "react";
import { type Token, useHighlight } from "@/lib/highlight";
import { scrollable } from "@/lib/scrollable";
import { CopyButton } from "./Button";

const Line = memo(function Line({ tokens }: { tokens: Token[] }): ReactNode {
  const spans = tokens.map(({ text, style }, index) => (
    // biome-ignore lint/suspicious/noArrayIndexKey: tokens have only their place
    <span key={index} className={style && "syntax"} style={style}>
      {text}
    </span>
  ));
  return [...spans, "\n"];
});

/** `copy` is the whole text, where `code` is only its start. */
export function CodeBlock(props: { code: string; language?: string; copy?: string }): ReactNode {
  const { code, language, copy = code } = props;
  const lines = useHighlight(code, language);
  return (
    <div className="group/code relative rounded-control bg-panel">
      <pre ref={scrollable} className="code overflow-x-auto px-3 py-2">
        {lines.map((tokens, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: lines have only their place
          <Line key={index} tokens={tokens} />
        ))}
      </pre>
      <CopyButton
        text={copy}
        className="absolute top-1.5 right-1.5 bg-panel opacity-0 group-hover/code:opacity-100 focus-visible:opacity-100"
      />
    </div>
  );
}

/** What a command printed, or any other long text. With `tail`, its end stays in sight. */
export function Output({ text, tail }: { text: string; tail?: boolean }): ReactNode {
  return (
    <div
      ref={scrollable}
      className={clsx(
        "flex max-h-60 overflow-y-auto rounded-control bg-panel",
        tail ? "flex-col-reverse" : "flex-col",
      )}
    >
      <pre className="code px-3 py-2 whitespace-pre-wrap wrap-anywhere">{text.trimEnd()}</pre>
    </div>
  );
}
