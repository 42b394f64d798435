import { CircleAlert, Files, ScrollText } from "lucide-react";
import type { ReactNode } from "react";
import { useStore } from "zustand";
import type { Session, ToolResult } from "@/api/generated";
import type { Log } from "@/api/log";
import { isBusy } from "@/api/sessions";
import { contributions, type ToolProps, type ToolView } from "@/app/registry";
import { Button } from "@/components/Button";
import { CodeBlock, Output } from "@/components/Code";
import { DiffStat } from "@/components/DiffView";
import { deferredAction } from "@/components/deferred";
import { Exact } from "@/components/Exact";
import { PatchStat } from "@/components/PatchView";
import { Spinner } from "@/components/Status";
import { StoredImage } from "@/components/StoredImage";
import { formatDuration } from "@/lib/format";
import { Elapsed } from "./Elapsed";
import { useFold } from "./folds";
import { Line } from "./Line";
import { describePlainly, iconOf } from "./plainView";
import { type Call, inputOf, viewOf } from "./rows";
import { t } from "./strings";

const NOTABLE_MS = 100;
const LINE_CHARACTERS = 300;

const showFullOutput = deferredAction(() => import("./FullOutput"), "showFullOutput");

type Shared = { session: Session; log: Log };

function viewFor(call: Call): ToolView | undefined {
  return viewOf(call.tool, contributions("toolViews"));
}

/** A command that was past its timeout, and went on as a job. */
function goesOn({ detail }: ToolResult): boolean {
  return detail?.kind === "ran" && detail.job !== null && detail.exit_code === null;
}

function hasFailed({ result }: Call): boolean {
  if (result && goesOn(result)) return false;
  if (result?.detail?.kind === "ran" && result.detail.exit_code)
    return result.outcome !== "cancelled";
  return result?.outcome === "error" || result?.outcome === "unknown";
}

/** One call, or a run of calls that only looked, folded into one line. */
export function CallsRow({ calls, ...shared }: Shared & { calls: Call[] }): ReactNode {
  const failures = calls.filter(hasFailed).length;
  const [open, toggle] = useFold(`run:${calls[0]?.id}`, failures > 0);
  const lines = calls.map((call) => <CallLine key={call.id} call={call} {...shared} />);
  if (calls.length === 1) return lines;

  const reads = calls.filter((call) => viewFor(call)?.folds === "read").length;
  const [read, searched] = [t("run-read", { count: reads }), calls.length - reads];
  const summary = !reads
    ? t("run-searched", { count: searched })
    : searched
      ? t("run-both", { read, count: searched })
      : read;
  const working = isBusy(shared.session) && calls.some(({ started, result }) => started && !result);
  return (
    <Line
      icon={working ? <Spinner className="text-accent" /> : <Files />}
      verb={summary}
      end={
        failures > 0 && <span className="text-failed">{t("run-failed", { count: failures })}</span>
      }
      open={open}
      onToggle={toggle}
    >
      <div>{lines}</div>
    </Line>
  );
}

/** `returned` draws the later moment at which a background call's result reached the model. */
export function CallLine(line: Shared & { call: Call; returned?: boolean }): ReactNode {
  const { call, session, log, returned } = line;
  const { result, started, tool, child } = call;
  const view = viewFor(call);
  const props: ToolProps = { session, tool, input: inputOf(call.arguments), result, child };
  const { verb, object } = view?.describe(props) ?? describePlainly(props);
  const [open, toggle] = useFold(returned ? `returned:${call.id}` : call.id, hasFailed(call));
  const waits = !result && call.waiting > 0;
  const running = !result && !waits && started !== undefined && isBusy(session);
  const Icon = view?.icon ?? iconOf(call.kind);

  let icon = <Icon className={hasFailed(call) ? "text-failed" : undefined} />;
  let end = result && <Result result={result} />;
  if (waits) {
    icon = <CircleAlert className="text-needs" />;
    end = <span className="text-needs">{t("waits")}</span>;
  } else if (running) {
    icon = <Spinner className="text-accent" />;
    end = (
      <>
        {call.background && <span>{t("background")}</span>}
        <Elapsed since={started} />
      </>
    );
  }
  const brief = object.slice(0, LINE_CHARACTERS).replaceAll("\n", " ");
  return (
    <>
      <Line
        icon={icon}
        verb={returned ? t("returned") : verb}
        object={brief && <Exact text={brief} />}
        end={end}
        open={open}
        onToggle={toggle}
      >
        {!view && <CodeBlock code={JSON.stringify(props.input, null, 2)} language="json" />}
        {view?.Body ? <view.Body {...props} /> : result?.output && <Output text={result.output} />}
        {result?.full_output && <FullOutputButton name={result.full_output} />}
        {running && !view?.live && !child && <LiveOutput log={log} />}
        {result?.images.map((image) => (
          <StoredImage key={image.hash} image={image} />
        ))}
      </Line>
      {running && view?.live && (
        <div className="pb-1 pl-6 empty:hidden">
          <LiveOutput log={log} />
        </div>
      )}
    </>
  );
}

function FullOutputButton({ name }: { name: string }): ReactNode {
  return (
    <div>
      <Button variant="ghost" icon={ScrollText} onClick={() => showFullOutput(name)}>
        {t("output-open")}
      </Button>
    </div>
  );
}

function LiveOutput({ log }: { log: Log }): ReactNode {
  const output = useStore(log.store, ({ draft }) => draft?.output);
  return output && <Output tail text={output} />;
}

function Result({ result }: { result: ToolResult }): ReactNode {
  return (
    <>
      <Outcome result={result} />
      {result.duration_ms >= NOTABLE_MS && <span>{formatDuration(result.duration_ms)}</span>}
    </>
  );
}

function Outcome({ result }: { result: ToolResult }): ReactNode {
  const { outcome, detail } = result;
  if (outcome === "denied" || outcome === "cancelled")
    return <span>{t(`outcome-${outcome}`)}</span>;
  if (detail?.kind === "ran" && detail.exit_code) {
    return <span className="text-failed">{t("exit", { code: detail.exit_code })}</span>;
  }
  if (goesOn(result)) return <span>{t("background")}</span>;
  if (outcome !== "ok") return <span className="text-failed">{t(`outcome-${outcome}`)}</span>;
  switch (detail?.kind) {
    case "wrote":
      return <DiffStat {...detail.diff} />;
    case "patched":
      return <PatchStat files={detail.files} />;
    case "found":
      return <span>{t("found", { count: detail.count })}</span>;
    case "ran":
      return detail.job !== null && <span>{t("background")}</span>;
    default:
      return null;
  }
}
