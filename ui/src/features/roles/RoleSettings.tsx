import { ArrowDown, ArrowUp, CalendarCheck, Plus, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { act, useOperation } from "@/api/client";
import type { Effort, ModelChoice, Role, RouteInfo, SetRole } from "@/api/generated";
import { Button, IconButton } from "@/components/Button";
import { Form, Input, Select } from "@/components/Form";
import { Section } from "@/components/Page";
import { Loaded } from "@/components/States";
import { ModelPopover } from "@/features/providers/ModelPicker";
import { parseRoute } from "@/features/providers/model";
import { formatDay } from "@/lib/format";
import { localize } from "@/lib/localize";
import { EFFORTS } from "./EffortPicker";
import { t } from "./strings";

const BUILT_IN = [
  "default",
  "planning",
  "execution",
  "review",
  "research",
  "fast",
  "embedding",
] as const;

export function RoleSettings(): ReactNode {
  const list = useOperation("role/list", {});
  // A role exists once it has a model. Until then it is only here.
  const [named, setNamed] = useState<string[]>([]);
  const [name, setName] = useState("");
  function add(): void {
    setNamed([...new Set([...named, name.trim()])]);
    setName("");
  }
  return (
    <Section title={t("title")} description={t("hint")}>
      <Loaded query={list}>
        {(roles) => {
          const fresh = named
            .filter((name) => !roles.some((role) => role.name === name))
            .map((name): Role => ({ name, built_in: false, effort: null, routes: [] }));
          return (
            <div className="divide-y border-y">
              {[...roles, ...fresh].map((role) => (
                <RoleEditor key={role.name} role={role} />
              ))}
            </div>
          );
        }}
      </Loaded>
      <Form className="flex gap-2" onSubmit={add}>
        <Input
          aria-label={t("name")}
          placeholder={t("name")}
          value={name}
          onChange={(event) => setName(event.target.value)}
        />
        <Button type="submit" disabled={!name.trim()}>
          {t("add")}
        </Button>
      </Form>
    </Section>
  );
}

function RoleEditor({ role }: { role: Role }): ReactNode {
  const { name, effort } = role;
  const routes = role.routes.map(({ route }) => route);
  const known = BUILT_IN.find((it) => it === name);
  const save = (changes: Partial<SetRole>) =>
    act("role/set", { role: name, routes, effort, ...changes });
  const setRoutes = (next: string[]) => save({ routes: [...new Set(next)] });
  function append(choice: ModelChoice): void {
    if (choice.kind === "named") void setRoutes([...routes, `${choice.provider}/${choice.model}`]);
  }
  const trigger = (
    <Button variant="ghost" icon={Plus}>
      {t(routes.length > 0 ? "add-fallback" : "add-model")}
    </Button>
  );
  return (
    <section aria-label={name} className="flex flex-col gap-1 py-2">
      <header className="flex flex-wrap items-center gap-2">
        <div className="min-w-0 flex-1 basis-44">
          <h3 className="font-medium wrap-anywhere">{name}</h3>
          <p className="text-detail text-muted">{t(known ? `role-${known}` : "role-own")}</p>
        </div>
        {routes.length > 0 && name !== "embedding" && (
          <Select<Effort | "">
            label={t("effort")}
            value={effort ?? ""}
            choices={[
              { value: "", label: t("effort-usual") },
              ...EFFORTS.map((value) => ({ value, label: t(`effort-${value}`) })),
            ]}
            onChange={(chosen) => save({ effort: chosen || null })}
          />
        )}
        <ModelPopover trigger={trigger} onPick={append} />
      </header>
      <ol className="empty:hidden">
        {role.routes.map((info, index) => (
          <RouteRow
            key={info.route}
            info={info}
            index={index}
            routes={routes}
            onChange={setRoutes}
          />
        ))}
      </ol>
    </section>
  );
}

function RouteRow(props: {
  info: RouteInfo;
  index: number;
  routes: string[];
  onChange(routes: string[]): void;
}): ReactNode {
  const { index, routes, onChange } = props;
  const { route, reviewed, warning } = props.info;
  const { provider: owner, model } = parseRoute(route);
  const [id = "", account = ""] = owner.split(":");
  const provider = useOperation("provider/list", {}).data?.find((it) => it.id === id);
  const accounts = [
    ...new Set([...(provider?.accounts.map(({ name }) => name) ?? []), account]),
  ].filter(Boolean);
  const others = routes.toSpliced(index, 1);
  return (
    <li aria-label={route} className="flex flex-wrap items-center gap-x-2 py-0.5">
      <span className="flex size-5 items-center justify-center rounded-chip bg-selected text-detail text-muted tabular-nums">
        {index + 1}
      </span>
      <span className="min-w-0 flex-1 basis-40 truncate">
        {model} <span className="ml-1 text-muted">{provider?.name ?? id}</span>
      </span>
      {accounts.length > 0 && (
        <Select
          label={t("account")}
          value={account}
          choices={[
            { value: "", label: t("account-any") },
            ...accounts.map((value) => ({ value, label: value })),
          ]}
          onChange={(chosen) =>
            onChange(routes.with(index, `${chosen ? `${id}:${chosen}` : id}/${model}`))
          }
        />
      )}
      <span className="text-detail text-muted">
        {reviewed ? t("reviewed", { day: formatDay(reviewed) }) : t("unreviewed")}
      </span>
      <span className="flex">
        <IconButton
          icon={CalendarCheck}
          label={t("review")}
          onClick={() => act("role/review", { route })}
        />
        <IconButton
          icon={ArrowUp}
          label={t("up")}
          disabled={index === 0}
          onClick={() => onChange(others.toSpliced(index - 1, 0, route))}
        />
        <IconButton
          icon={ArrowDown}
          label={t("down")}
          disabled={index === others.length}
          onClick={() => onChange(others.toSpliced(index + 1, 0, route))}
        />
        <IconButton icon={X} label={t("remove")} onClick={() => onChange(others)} />
      </span>
      {warning && (
        <p className="w-full pb-1 pl-7 text-detail text-needs wrap-anywhere">{localize(warning)}</p>
      )}
    </li>
  );
}
