import { History, Info, type LucideIcon, RotateCw, Shuffle } from "lucide-react";
import type { ReactNode } from "react";
import type { NoticeKind } from "@/api/generated";
import type { EventOf } from "@/app/registry";
import { EventLine } from "@/components/EventLine";
import { Sentence } from "@/components/Sentence";
import { t } from "./strings";

const ICONS: Partial<Record<NoticeKind, LucideIcon>> = {
  retry: RotateCw,
  switch: Shuffle,
  cut_off: History,
};

export function Notice({ event }: { event: EventOf<"notice"> }): ReactNode {
  return (
    <EventLine icon={ICONS[event.kind] ?? Info}>
      <Sentence text={event.text} />
    </EventLine>
  );
}

export function SentBack({ event }: { event: EventOf<"sent_back"> }): ReactNode {
  return <EventLine icon={RotateCw}>{t(`sent-back-${event.shortfall}`)}</EventLine>;
}
