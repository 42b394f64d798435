import type { ReactNode } from "react";
import type { Text } from "@/api/generated";
import { localize } from "@/lib/localize";

/** A message from the engine, in which backticks mark what a person would type. */
export function Sentence({ text }: { text: Text }): ReactNode {
  return localize(text)
    .split(/`([^`\n]+)`/)
    .map((piece, index) =>
      index % 2 === 0 ? (
        piece
      ) : (
        <code
          // biome-ignore lint/suspicious/noArrayIndexKey: pieces have only their place
          key={index}
          className="inline-block max-w-full rounded-chip bg-hover px-1 font-mono text-[0.92em]"
        >
          {piece}
        </code>
      ),
    );
}
