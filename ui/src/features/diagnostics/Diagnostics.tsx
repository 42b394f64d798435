import {
  CircleCheck,
  CircleX,
  ClipboardCopy,
  RotateCw,
  Shuffle,
  TriangleAlert,
} from "lucide-react";
import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import type { Check, Health, RoutingChoice } from "@/api/generated";
import { href } from "@/app/navigation";
import { Button } from "@/components/Button";
import { Dialog, DialogActions, openDialog } from "@/components/Dialog";
import { Row, Rows, Section } from "@/components/Page";
import { Sentence } from "@/components/Sentence";
import { Loaded } from "@/components/States";
import { TONES } from "@/components/Status";
import { toast, toastError } from "@/components/Toasts";
import { formatTime } from "@/lib/format";
import { english, localize } from "@/lib/localize";
import { scrollable } from "@/lib/scrollable";
import { t } from "./strings";

const LOOKS = {
  ok: [CircleCheck, TONES.done],
  warning: [TriangleAlert, TONES.needs],
  failed: [CircleX, TONES.failed],
} as const satisfies Record<Health, unknown>;

/** The checks reach providers, so they run when asked for, and not after every change. */
const ON_REQUEST = { staleTime: "static", gcTime: 0 } as const;

/** It has a section of its own here. */
const ROUTING_CHECK = "routing";

export function Diagnostics(): ReactNode {
  const checks = useOperation("app/doctor", {}, ON_REQUEST);
  const choices = useOperation("routing/list", {}, { staleTime: 0 });
  const buttons = (
    <div className="flex flex-wrap justify-end gap-2">
      <Button
        icon={RotateCw}
        busy={checks.isFetching}
        onClick={() => [checks, choices].map((it) => it.refetch())}
      >
        {t("again")}
      </Button>
      <Button
        icon={ClipboardCopy}
        onClick={() => openDialog((close) => <Report onClose={close} />)}
      >
        {t("report-open")}
      </Button>
    </div>
  );
  return (
    <>
      <Section title={t("title")} description={t("hint")} action={buttons}>
        <Loaded query={checks}>
          {(all) => (
            <Rows>
              {all
                .filter(({ name }) => english(name) !== ROUTING_CHECK)
                .map((check) => (
                  <CheckRow key={english(check.name)} check={check} />
                ))}
            </Rows>
          )}
        </Loaded>
      </Section>
      <Section title={t("routing")} description={t("routing-hint")}>
        <Loaded query={choices}>
          {(all) =>
            all.length === 0 ? (
              <p className="text-muted">{t("routing-none")}</p>
            ) : (
              <Rows>
                {all.map((choice) => (
                  <ChoiceRow key={JSON.stringify(choice)} choice={choice} />
                ))}
              </Rows>
            )
          }
        </Loaded>
      </Section>
    </>
  );
}

function CheckRow({ check: { name, health, detail, mend } }: { check: Check }): ReactNode {
  const [Icon, tone] = LOOKS[health];
  const description = (
    <>
      <p>
        <Sentence text={detail} />
      </p>
      {mend && (
        <p className="text-ink">
          <Sentence text={mend} />
        </p>
      )}
    </>
  );
  return (
    <Row
      icon={<Icon role="img" aria-label={t(health)} className={tone} />}
      title={<span className="block first-letter:uppercase">{localize(name)}</span>}
      description={description}
    />
  );
}

function ChoiceRow({
  choice: { time, session, origin, reason },
}: {
  choice: RoutingChoice;
}): ReactNode {
  const owner = [origin?.provider, origin?.account].filter(Boolean).join(":");
  return (
    <li className="flex gap-2.5 py-1.5">
      {reason ? (
        <Shuffle className="mt-0.5 text-needs" />
      ) : (
        <CircleCheck className="mt-0.5 text-muted" />
      )}
      <span className="min-w-0 flex-1 wrap-anywhere">
        {reason ? localize(reason) : t("answered", { route: `${owner}/${origin?.model}` })}
      </span>
      <a
        href={href("session", session)}
        className="shrink-0 text-detail leading-5 text-muted tabular-nums hover:underline"
      >
        {formatTime(time)}
      </a>
    </li>
  );
}

function Report({ onClose }: { onClose(): void }): ReactNode {
  const report = useOperation("app/report", {}, ON_REQUEST);
  async function copy(text: string): Promise<void> {
    await navigator.clipboard.writeText(text);
    toast(t("report-copied"));
    onClose();
  }
  return (
    <Dialog wide title={t("report")} description={t("report-hint")} onClose={onClose}>
      <Loaded query={report}>
        {(text) => (
          <>
            <pre
              ref={scrollable}
              className="code min-h-0 overflow-y-auto rounded-control bg-panel px-3 py-2 whitespace-pre-wrap wrap-anywhere"
            >
              {text}
            </pre>
            <DialogActions>
              <Button variant="filled" onClick={() => copy(text).catch(toastError)}>
                {t("report-copy")}
              </Button>
            </DialogActions>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
