import { X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useChange, useOperation } from "@/api/client";
import { setSetting, useSettings } from "@/api/settings";
import { Button, IconButton } from "@/components/Button";
import { Form, Input, Switch } from "@/components/Form";
import { Row, Rows, Section } from "@/components/Page";
import { NumberRow } from "@/components/SettingInput";
import { ErrorText } from "@/components/States";
import { WslOffer } from "@/features/remotes/WslOffer";
import { common } from "@/lib/strings";
import { Layers } from "./Layers";
import { RevealedFiles } from "./RuleSettings";
import { SandboxStatus } from "./SandboxStatus";
import { t } from "./strings";

export function SandboxSettings(): ReactNode {
  const { sandbox = {} } = useSettings();
  const hosts = useOperation("app/info", {}).data?.registries.join(", ") ?? "";
  return (
    <>
      <Section title={t("sandbox")}>
        <SandboxStatus />
        <WslOffer />
        <Rows>
          <Row title={t("registries")} description={t("registries-hint", { hosts })}>
            <Switch
              label={t("registries")}
              checked={sandbox.allow_registries ?? false}
              onChange={(allowed) => setSetting(["sandbox", "allow_registries"], allowed)}
            />
          </Row>
          <NumberRow
            title={t("memory")}
            description={t("memory-hint")}
            path={["sandbox", "max_megabytes"]}
            value={sandbox.max_megabytes}
            least={64}
          />
          <NumberRow
            title={t("processes")}
            description={t("processes-hint")}
            path={["sandbox", "max_processes"]}
            value={sandbox.max_processes}
            least={32}
          />
        </Rows>
      </Section>
      <RevealedFiles />
      <Section title={t("secret")} description={t("secret-hint")}>
        <PathList setting="secret_paths" paths={sandbox.secret_paths} prompt={t("secret-new")} />
      </Section>
      <Section title={t("writable")} description={t("writable-hint")}>
        <PathList setting="writable" paths={sandbox.writable} prompt={t("writable-new")} />
      </Section>
      <Section title={t("passed")} description={t("passed-hint")}>
        <PathList setting="pass_env" paths={sandbox.pass_env} prompt={t("passed-new")} />
      </Section>
      <Layers />
    </>
  );
}

function PathList(props: { setting: string; paths?: string[]; prompt: string }): ReactNode {
  const { setting, paths = [], prompt } = props;
  const [typed, setTyped] = useState("");
  const set = useChange("settings/set");
  const path = ["sandbox", setting];
  const add = (): void =>
    set.mutate(
      { path, value: [...new Set([...paths, typed.trim()])] },
      { onSuccess: () => setTyped("") },
    );
  return (
    <>
      <Rows>
        {paths.map((each) => (
          <li key={each} className="flex min-h-9 items-center gap-2">
            <span className="code flex-1 wrap-anywhere">{each}</span>
            <IconButton
              icon={X}
              label={t("remove-path", { path: each })}
              onClick={() => set.mutate({ path, value: paths.filter((other) => other !== each) })}
            />
          </li>
        ))}
      </Rows>
      <Form className="flex gap-2" onSubmit={add}>
        <Input
          aria-label={prompt}
          placeholder={prompt}
          className="flex-1"
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
        <Button type="submit" disabled={!typed.trim()}>
          {common("add")}
        </Button>
      </Form>
      <ErrorText error={set.error} />
    </>
  );
}
