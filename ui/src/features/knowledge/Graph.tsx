import { clsx } from "clsx";
import { Waypoints } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { useOperation } from "@/api/client";
import type { KnowledgeEntry, KnowledgeList } from "@/api/generated";
import { EmptyState, Loaded } from "@/components/States";
import { layOut, type Point } from "./layout";
import { t } from "./strings";
import { select } from "./view";

const MOST_NODES = 150;
const MARGIN = { x: 100, y: 40 };

type Node = Point & { entry: KnowledgeEntry };

/** The most linked files. Indexes link to everything, so they are left out. */
function picture({ entries, links }: KnowledgeList): {
  nodes: Node[];
  edges: [Node, Node][];
  hidden: number;
} {
  const telling = links.filter((link) =>
    link.every((end) => entries[end]?.handling !== "resource"),
  );
  const degrees = new Map<number, number>();
  for (const end of telling.flat()) degrees.set(end, (degrees.get(end) ?? 0) + 1);
  const shown = [...degrees]
    .sort((a, b) => b[1] - a[1])
    .slice(0, MOST_NODES)
    .map(([place]) => place);
  const pairs = telling.map(([from, to]): [number, number] => [
    shown.indexOf(from),
    shown.indexOf(to),
  ]);
  const points = layOut(shown.length, pairs);
  const [left, top] = [
    Math.min(...points.map(({ x }) => x)),
    Math.min(...points.map(({ y }) => y)),
  ];
  const nodes = points.flatMap(({ x, y }, index) => {
    const entry = entries[shown[index] ?? -1];
    return entry ? [{ entry, x: x - left + MARGIN.x, y: y - top + MARGIN.y }] : [];
  });
  const edges = pairs.flatMap(([from, to]): [Node, Node][] => {
    const [a, b] = [nodes[from], nodes[to]];
    return a && b ? [[a, b]] : [];
  });
  return { nodes, edges, hidden: degrees.size - nodes.length };
}

export function Graph({ workspace }: { workspace: string }): ReactNode {
  const list = useOperation("knowledge/list", { workspace }, { staleTime: 0 });
  return (
    <Loaded query={list}>{(library) => <Drawing workspace={workspace} library={library} />}</Loaded>
  );
}

function Drawing({ workspace, library }: { workspace: string; library: KnowledgeList }): ReactNode {
  const { nodes, edges, hidden } = useMemo(() => picture(library), [library]);
  const [lit, setLit] = useState<Node>();
  if (nodes.length === 0) return <EmptyState icon={Waypoints}>{t("graph-empty")}</EmptyState>;
  const near = new Set(edges.filter((edge) => lit && edge.includes(lit)).flat());
  const size = {
    width: Math.max(...nodes.map(({ x }) => x)) + MARGIN.x,
    height: Math.max(...nodes.map(({ y }) => y)) + MARGIN.y,
  };
  return (
    <section aria-label={t("tab-graph")} className="flex min-h-0 flex-1 flex-col overflow-auto">
      {hidden > 0 && (
        <p className="sticky left-0 px-4 pt-2 text-detail text-muted">
          {t("graph-hidden", { count: hidden })}
        </p>
      )}
      <div className="relative m-auto shrink-0" style={size}>
        <svg aria-hidden="true" className="absolute inset-0" style={size}>
          {edges.map(([from, to]) => (
            <line
              key={`${from.entry.path}\n${to.entry.path}`}
              x1={from.x}
              y1={from.y}
              x2={to.x}
              y2={to.y}
              className={from === lit || to === lit ? "stroke-accent" : "stroke-edge"}
            />
          ))}
        </svg>
        {nodes.map((node) => (
          <button
            key={node.entry.path}
            type="button"
            title={node.entry.path}
            style={{ left: node.x, top: node.y }}
            className={clsx(
              "absolute h-6 max-w-32 -translate-1/2 truncate rounded-control border bg-raised px-2 text-detail hover:z-10 hover:max-w-none focus-visible:z-10",
              near.has(node) ? "border-accent" : "border-edge",
              node.entry.status === "deprecated" && "text-muted line-through",
            )}
            onPointerEnter={() => setLit(node)}
            onPointerLeave={() => setLit(undefined)}
            onFocus={() => setLit(node)}
            onClick={() => select(workspace, node.entry.path)}
          >
            {node.entry.title}
          </button>
        ))}
      </div>
    </section>
  );
}
