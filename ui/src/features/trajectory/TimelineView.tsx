import { clsx } from "clsx";
import { Maximize2, ZoomIn, ZoomOut } from "lucide-react";
import {
  type MouseEvent,
  type ReactNode,
  useEffect,
  useEffectEvent,
  useRef,
  useState,
} from "react";
import type { Seq } from "@/api/log";
import { IconButton } from "@/components/Button";
import { formatLatency } from "@/lib/format";
import type { Lane, Span, Timeline } from "./spans";
import { t } from "./strings";

/** The drawing's own units. */
const WIDTH = 1000;
const LANE_HEIGHT = 20;
const BAR_HEIGHT = 12;
const THINNEST = 3;
const SHORTEST_MS = 20;
const WHEEL_DOUBLING = 200;

const ROWS: [Lane, string][] = [
  ["waiting", "fill-input"],
  ["decoding", "fill-accent"],
  ["tools", "fill-done"],
  ["approvals", "fill-needs"],
  ["own", "fill-ink"],
];

type View = { start: number; length: number };

/** One path for many spans. Those too close to tell apart become one bar. */
function bars(spans: Span[], view: View, row: number): string {
  const merged: [number, number][] = [];
  const x = (time: number): number =>
    Math.min(WIDTH, Math.max(0, ((time - view.start) / view.length) * WIDTH));
  for (const { start, end } of spans) {
    const left = Math.min(x(start), WIDTH - THINNEST);
    const right = Math.max(x(end), left + THINNEST);
    const last = merged.at(-1);
    if (last && left <= last[1]) last[1] = Math.max(last[1], right);
    else merged.push([left, right]);
  }
  const top = row * LANE_HEIGHT + (LANE_HEIGHT - BAR_HEIGHT) / 2;
  return merged.map(([left, right]) => `M${left} ${top}H${right}v${BAR_HEIGHT}H${left}z`).join("");
}

type TimelineProps = { timeline: Timeline; selected?: Seq; onSelect(seq: Seq): void };

/** Where the time went. The wheel zooms, and a click picks the event behind a bar. */
export function TimelineView({ timeline, selected, onSelect }: TimelineProps): ReactNode {
  const [zoomed, setZoomed] = useState<View>();
  const view = zoomed ?? { start: 0, length: timeline.length };
  const viewEnd = view.start + view.length;
  const visible = timeline.spans.filter(({ start, end }) => end > view.start && start < viewEnd);
  const drawing = useRef<SVGSVGElement>(null);

  function show(start: number, wanted: number): void {
    const length = Math.max(SHORTEST_MS, wanted);
    const fitted = { start: Math.min(timeline.length - length, Math.max(0, start)), length };
    setZoomed(length < timeline.length ? fitted : undefined);
  }

  /** `pivot` is the share of the width that stays in place. */
  function zoom(factor: number, pivot: number): void {
    const length = Math.max(SHORTEST_MS, view.length / factor);
    show(view.start + (view.length - length) * pivot, length);
  }

  const onWheel = useEffectEvent((event: WheelEvent) => {
    event.preventDefault();
    const { left, width } = (event.currentTarget as Element).getBoundingClientRect();
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
      show(view.start + (event.deltaX / width) * view.length, view.length);
    else zoom(2 ** (-event.deltaY / WHEEL_DOUBLING), (event.clientX - left) / width);
  });
  // React's own wheel handlers are passive, and could not keep a pinch from zooming the page.
  useEffect(() => {
    const element = drawing.current;
    element?.addEventListener("wheel", onWheel, { passive: false });
    return () => element?.removeEventListener("wheel", onWheel);
  }, []);

  function pick(event: MouseEvent): void {
    const { left, top, width } = event.currentTarget.getBoundingClientRect();
    const time = view.start + ((event.clientX - left) / width) * view.length;
    const [lane] = ROWS[Math.floor((event.clientY - top) / LANE_HEIGHT)] ?? [];
    const distance = ({ start, end }: Span): number => Math.max(start - time, time - end, 0);
    const [nearest] = visible
      .filter((span) => span.lane === lane)
      .sort((a, b) => distance(a) - distance(b));
    if (nearest) onSelect(nearest.seq);
  }

  const chosen = visible.filter(({ seq, lane }) => seq === selected && lane !== "own");
  const pivot = chosen[0] ? Math.max(0, (chosen[0].start - view.start) / view.length) : 0.5;
  const laneOf = (spans: Span[], lane: Lane, row: number): string =>
    bars(
      spans.filter((span) => span.lane === lane),
      view,
      row,
    );
  const height = ROWS.length * LANE_HEIGHT;
  const boundaries = timeline.turns
    .filter((time) => time > view.start && time < viewEnd)
    .map((time) => Math.round(((time - view.start) / view.length) * WIDTH));

  return (
    <section
      aria-label={t("timeline")}
      className="grid shrink-0 grid-cols-[auto_1fr] gap-x-3 border-b py-2 pr-3 pl-4 text-detail tabular-nums"
    >
      <dl>
        {ROWS.map(([lane]) => (
          <div key={lane} className="flex h-5 items-center justify-between gap-3">
            <dt className="text-muted">{t(`lane-${lane}`)}</dt>
            <dd>{formatLatency(timeline.totals[lane])}</dd>
          </div>
        ))}
      </dl>
      {/* biome-ignore lint/a11y/useKeyWithClickEvents: the list below picks events by keyboard */}
      <svg
        ref={drawing}
        role="img"
        aria-label={t("timeline-hint")}
        viewBox={`0 0 ${WIDTH} ${height}`}
        preserveAspectRatio="none"
        height={height}
        className="w-full min-w-0 cursor-pointer rounded-chip bg-panel"
        onClick={pick}
      >
        <path
          d={[...new Set(boundaries)].map((x) => `M${x} 0V${height}`).join("")}
          vectorEffect="non-scaling-stroke"
          className="stroke-edge"
        />
        {ROWS.map(([lane, colour], row) => (
          <g key={lane} className={colour}>
            <path
              d={laneOf(visible, lane, row)}
              className={clsx(chosen.length > 0 && "opacity-35")}
            />
            <path d={laneOf(chosen, lane, row)} />
          </g>
        ))}
      </svg>
      <div className="-ml-1 flex pt-1">
        <IconButton
          icon={ZoomIn}
          label={t("zoom-in")}
          disabled={view.length <= SHORTEST_MS}
          onClick={() => zoom(2, pivot)}
        />
        <IconButton
          icon={ZoomOut}
          label={t("zoom-out")}
          disabled={!zoomed}
          onClick={() => zoom(0.5, 0.5)}
        />
        <IconButton
          icon={Maximize2}
          label={t("zoom-all")}
          disabled={!zoomed}
          className="*:size-3.5"
          onClick={() => setZoomed(undefined)}
        />
      </div>
      <div className="flex min-w-0 items-center justify-between gap-2 pt-1 whitespace-nowrap text-muted">
        <span>{formatLatency(view.start)}</span>
        {zoomed && (
          <input
            type="range"
            aria-label={t("pan")}
            max={timeline.length - view.length}
            step="any"
            value={view.start}
            className="h-6 min-w-0 flex-1 accent-input"
            onChange={(event) => show(event.target.valueAsNumber, view.length)}
          />
        )}
        <span>{formatLatency(viewEnd)}</span>
      </div>
    </section>
  );
}
