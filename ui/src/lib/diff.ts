import type { Diff, DiffLine, Hunk } from "@/api/generated";

const BLOCK_ROWS = 60;

export type NumberedLine = DiffLine & { old?: number; new?: number };

/** One line or, side by side, the old one and the new one. */
export type DiffRow = [NumberedLine | undefined, NumberedLine?];

/** A hunk, or a part of a long one. Where it `opens` the hunk, `folded` lines lie before it. */
export type Piece = { key: string; hunk: Hunk; opens: boolean; folded: number; rows: DiffRow[] };

/** Rows that are drawn together. */
export type Block = { pieces: Piece[]; size: number };

export function numberLines(hunk: Hunk): NumberedLine[] {
  let [old, next] = [hunk.old_start, hunk.new_start];
  return hunk.lines.map((line) => ({
    ...line,
    old: line.kind === "added" ? undefined : old++,
    new: line.kind === "removed" ? undefined : next++,
  }));
}

/** Puts each added line beside the removed one that it follows. */
function sideBySide(lines: NumberedLine[]): DiffRow[] {
  const rows: DiffRow[] = [];
  let unpaired = 0;
  for (const line of lines) {
    if (line.kind === "added") rows[unpaired] = [rows[unpaired++]?.[0], line];
    else if (line.kind === "removed") rows.push([line]);
    else unpaired = rows.push([line, line]);
  }
  return rows;
}

export function blocksOf(diff: Diff, split: boolean): Block[] {
  const blocks: Block[] = [];
  let shownUntil = 1;
  for (const hunk of diff.hunks) {
    const lines = numberLines(hunk);
    const all = split ? sideBySide(lines) : lines.map((line): DiffRow => [line]);
    const folded = hunk.old_start - shownUntil;
    for (let start = 0; start < all.length; start += BLOCK_ROWS) {
      const rows = all.slice(start, start + BLOCK_ROWS);
      const piece = { key: `${hunk.old_start}:${start}`, hunk, opens: start === 0, folded, rows };
      const last = blocks.at(-1);
      if (last && last.size < BLOCK_ROWS) {
        last.pieces.push(piece);
        last.size += rows.length;
      } else {
        blocks.push({ pieces: [piece], size: rows.length });
      }
    }
    shownUntil = hunk.old_start + lines.filter(({ kind }) => kind !== "added").length;
  }
  return blocks;
}
