import type { ReactNode } from "react";
import { useOperation } from "@/api/client";
import { common } from "@/lib/strings";
import { Select } from "./Form";

/** One of the agents that a workspace can name. Empty stands for the default one. */
export function AgentSelect(props: {
  label: string;
  workspace: string;
  value: string;
  onChange(name: string): void;
}): ReactNode {
  const { workspace, ...select } = props;
  const { data = [] } = useOperation("agent/list", { workspace });
  const names = new Set(["", ...data.filter((it) => !it.error).map((it) => it.name), props.value]);
  const choices = [...names].map((value) => ({ value, label: value || common("usual-agent") }));
  return <Select {...select} choices={choices} />;
}
