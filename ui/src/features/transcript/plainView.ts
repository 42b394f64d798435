import {
  FilePen,
  FileText,
  Globe,
  type LucideIcon,
  Search,
  SquareTerminal,
  Trash2,
  Wrench,
} from "lucide-react";
import type { ToolKind } from "@/api/generated";
import type { ToolProps, ToolView } from "@/app/registry";
import { t } from "./strings";

// How a call is drawn where no feature has a view for its tool.

const ICONS: Record<ToolKind, LucideIcon> = {
  read: FileText,
  search: Search,
  edit: FilePen,
  delete: Trash2,
  execute: SquareTerminal,
  fetch: Globe,
  other: Wrench,
};

export function iconOf(kind: ToolKind | null | undefined): LucideIcon {
  return ICONS[kind ?? "other"];
}

/** The tool's name, and the first text among its arguments. */
export function describePlainly({
  tool,
  input,
}: Pick<ToolProps, "tool" | "input">): ReturnType<ToolView["describe"]> {
  const subject = Object.values(input).find((value) => typeof value === "string");
  return { verb: t("called"), object: subject ? `${tool} ${subject}` : tool };
}
