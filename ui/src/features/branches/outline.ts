import type { TreeNode } from "@/api/generated";
import type { Seq } from "@/api/log";

export type OutlineRow = {
  node: TreeNode;
  depth: number;
  /** It is the first of one of several lines that part here. */
  opens: boolean;
};

/** Lays a tree out as rows. Only a split indents, so one long conversation stays flat. */
export function outline(nodes: TreeNode[]): OutlineRow[] {
  const children = new Map<Seq | null, TreeNode[]>();
  for (const node of nodes) children.set(node.parent, [...(children.get(node.parent) ?? []), node]);

  function below(parent: Seq | null, depth: number): OutlineRow[] {
    const next = children.get(parent) ?? [];
    const row = (node: TreeNode): OutlineRow => {
      // Another answer parts from the first one, which is its parent's own.
      const opens = next.length > 1 || node.retry;
      return { node, opens, depth: depth + Number(opens) };
    };
    return next.map(row).reverse();
  }

  const rows: OutlineRow[] = [];
  const waiting = below(null, 0);
  for (let row = waiting.pop(); row; row = waiting.pop()) {
    rows.push(row);
    waiting.push(...below(row.node.seq, row.depth));
  }
  return rows;
}
