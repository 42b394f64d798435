import type { ReactNode } from "react";

/** Characters that draw nothing, pass for a space, or reorder their neighbours. */
const INVISIBLE = /((?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}])/u;

function escaped(character: string): string {
  return `\\u{${character.codePointAt(0)?.toString(16).toUpperCase()}}`;
}

/** The same for a text that is drawn some other way. */
export function spelledOut(text: string): string {
  return text.replace(new RegExp(INVISIBLE, "gu"), escaped);
}

/** Text that a person must judge, with every invisible character spelled out. */
export function Exact({ text }: { text: string }): ReactNode {
  return text.split(INVISIBLE).map((piece, index) =>
    index % 2 === 0 ? (
      piece
    ) : (
      // biome-ignore lint/suspicious/noArrayIndexKey: pieces of a text have only their place
      <span key={index} className="rounded-chip bg-needs/15 text-needs">
        {escaped(piece)}
      </span>
    ),
  );
}
