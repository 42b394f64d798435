import {
  Bot,
  CircleAlert,
  Dot,
  Flag,
  FoldVertical,
  Info,
  type LucideIcon,
  Play,
  Shield,
  UserRound,
  Wrench,
} from "lucide-react";
import type { Event, Reply } from "@/api/generated";
import { t as safety } from "@/features/safety/strings";
import { localize } from "@/lib/localize";
import { common } from "@/lib/strings";
import { textOf } from "@/lib/text";

import { t } from "./strings";

const ICONS: Partial<Record<Event["type"], LucideIcon>> = {
  turn_started: Play,
  turn_finished: Flag,
  user_message: UserRound,
  model_replied: Bot,
  model_consulted: Bot,
  model_abandoned: Bot,
  compacted: FoldVertical,
  gate_decided: Shield,
  tool_started: Wrench,
  tool_finished: Wrench,
  approval_requested: CircleAlert,
  question_asked: CircleAlert,
  outcome_asked: CircleAlert,
  notice: Info,
  reminder: Info,
};

export function iconOf({ type }: Event): LucideIcon {
  return ICONS[type] ?? Dot;
}

export function nameOf({ type }: Event): string {
  return t(`event-${type}`);
}

function said({ parts }: Reply): string {
  const shown = parts.flatMap((part) => {
    if (part.kind === "call") return [`${part.call.tool} ${part.call.arguments}`];
    return part.kind === "text" ? [part.text] : [];
  });
  return shown.join("\n");
}

/** The gist of an event, as text. */
export function gistOf(event: Event): string {
  switch (event.type) {
    case "user_message":
    case "message_queued":
      return textOf(event.parts);
    case "model_replied":
    case "model_consulted":
      return said(event.reply);
    case "unknown":
      return JSON.stringify(event.original);
    case "context_set":
      return event.tools.map(({ name }) => name).join(", ");
    case "reminder":
    case "backgrounded":
    case "progressed":
    case "sent_back":
      return event.text;
    case "job_ended":
      return event.text || event.command;
    case "question_asked":
    case "gate_reached":
    case "reported":
    case "notice":
      return localize(event.text);
    case "compacted":
      return event.summary;
    case "gate_decided":
      return `${safety(`decision-${event.decision}`)} · ${localize(event.reason)}`;
    case "approval_requested":
      return localize(event.reason);
    case "answered":
      return event.answer.kind;
    case "tool_started":
      return `${event.tool} ${JSON.stringify(event.input)}`;
    case "tool_finished":
      return event.output;
    case "turn_finished":
      return event.error ? localize(event.error.message) : common(`status-${event.status}`);
    default:
      return "";
  }
}

export function durationOf(event: Event): number | undefined {
  if (event.type === "tool_finished") return event.duration_ms;
  if (event.type === "model_replied" || event.type === "model_consulted")
    return event.reply.duration_ms;
}

export function hasFailed(event: Event): boolean {
  if (event.type === "tool_finished") return event.outcome !== "ok";
  return event.type === "turn_finished" && event.status === "failed";
}
