import { Circle, CircleCheck } from "lucide-react";
import type { ReactNode } from "react";
import { act, useOperation } from "@/api/client";
import type { Agent, Session } from "@/api/generated";
import { isBusy } from "@/api/sessions";
import { alsoOn } from "@/api/topics";
import { formatMeasure, MEASURES } from "@/components/AllowanceFields";
import { Button } from "@/components/Button";
import { Exact } from "@/components/Exact";
import { Fact, Facts } from "@/components/Facts";
import { PageLink } from "@/components/Link";
import { Markdown } from "@/components/Markdown";
import { PageBody, Row, Rows, Section } from "@/components/Page";
import { StatusIcon } from "@/components/Status";
import { Dock } from "@/features/inbox/Dock";
import { localize } from "@/lib/localize";
import { common } from "@/lib/strings";
import { editDraft, editDraftFile, modelText } from "./DraftDialog";
import { runBot } from "./RunDialog";
import { type BotProps, isPutAway, shortRevision } from "./state";
import { t } from "./strings";
import { showTab } from "./view";

export function Draft({ bot }: BotProps): ReactNode {
  const { draft } = bot;
  const edit = (
    <fieldset disabled={isPutAway(bot)} className="flex gap-2">
      <Button variant="ghost" onClick={() => editDraftFile(bot)}>
        {t("edit-file")}
      </Button>
      <Button onClick={() => editDraft(bot)}>{common("edit")}</Button>
    </fieldset>
  );
  return (
    <PageBody>
      <Steps bot={bot} />
      <Section title={t("definition")} description={draft.description} action={edit}>
        <Facts>
          <Fact name={common("workspace")}>{bot.workspace}</Fact>
          <Fact name={t("model")}>{modelText(draft.model) || common("usual")}</Fact>
          {MEASURES.map((measure) => {
            const most = draft.limits?.[measure];
            return (
              typeof most === "number" && (
                <Fact
                  key={measure}
                  name={common(`most-${measure === "seconds" ? "time" : measure}`)}
                >
                  {formatMeasure(measure, most)}
                </Fact>
              )
            );
          })}
        </Facts>
        <Markdown text={draft.instructions ?? ""} />
      </Section>
    </PageBody>
  );
}

function mark(done: boolean): ReactNode {
  const Icon = done ? CircleCheck : Circle;
  const label = t(done ? "step-done" : "step-open");
  return <Icon role="img" aria-label={label} className={done ? "text-done" : "text-muted"} />;
}

/** The way from a draft to a revision. Only the next step's button is filled. */
function Steps({ bot }: BotProps): ReactNode {
  const { name, granted, draft_id } = bot;
  const { data: runs } = useOperation(
    "session/list",
    { owner: `bot:${name}`, limit: 50 },
    alsoOn("turns"),
  );
  const test = runs?.find(({ id }) => id === bot.test);
  const tested = test?.status === "done";
  const published = bot.current === draft_id;
  const version = { bot: name, revision: draft_id };
  return (
    <Section
      title={t(published ? "steps-published" : "steps")}
      description={t(
        published ? "steps-published-hint" : bot.current ? "steps-again" : "steps-hint",
      )}
    >
      <fieldset disabled={isPutAway(bot)} className="min-w-0">
        <Rows>
          <Row icon={mark(granted)} title={t("rights")} description={<Rights agent={bot.draft} />}>
            {!granted && (
              <Button variant="filled" onClick={() => act("bot/grant", version)}>
                {t("grant")}
              </Button>
            )}
          </Row>
          <Row
            icon={test && !tested ? <StatusIcon status={test.status} /> : mark(tested)}
            title={t("test")}
            description={test ? common(`status-${test.status}`) : t("test-hint")}
          >
            {test && (
              <PageLink page="session" param={test.id}>
                {common("transcript")}
              </PageLink>
            )}
            <Button
              variant={granted && !tested && !published ? "filled" : "outline"}
              disabled={!granted || isBusy(test)}
              onClick={() => runBot(bot, true)}
            >
              {t("test-run")}
            </Button>
          </Row>
          <Row
            icon={mark(published)}
            title={t("publish")}
            description={
              published ? t("publish-done", { id: shortRevision(draft_id) }) : t("publish-hint")
            }
          >
            {published ? (
              <Button onClick={() => showTab(name, "routines")}>{t("schedule")}</Button>
            ) : (
              <Button
                variant={granted && tested ? "filled" : "outline"}
                disabled={!granted || !tested}
                onClick={() => act("bot/publish", version)}
              >
                {t("publish")}
              </Button>
            )}
          </Row>
        </Rows>
      </fieldset>
      {test && <Dock session={test} />}
      {test && !published && !isBusy(test) && <TestResult bot={bot} test={test} />}
    </Section>
  );
}

function TestResult({ bot, test }: BotProps & { test: Session }): ReactNode {
  const runs = useOperation("bot/runs", { bot: bot.name }).data;
  const result = runs?.find(({ session }) => session.id === test.id)?.result;
  return (
    result && (
      <div className="flex flex-col gap-1 rounded-control bg-panel px-3 py-2">
        <h3 className="text-detail text-muted">{t("test-result")}</h3>
        <Markdown text={localize(result)} />
      </div>
    )
  );
}

/** All that a grant covers. */
function Rights({ agent: { rights = {}, checks = [] } }: { agent: Agent }): ReactNode {
  const mode = !rights.mode || rights.mode === "full" ? "auto" : rights.mode;
  const list = (name: "tools" | "paths" | "hosts"): ReactNode => (
    <Fact name={t(name)}>
      <Exact text={rights[name] ? rights[name].join(", ") || t("none") : t(`${name}-any`)} />
    </Fact>
  );
  return (
    <div className="pt-1 text-ink">
      <Facts>
        <Fact name={common("mode")}>{common(`mode-${mode}-hint`)}</Fact>
        {list("tools")}
        {rights.denied_tools?.length ? (
          <Fact name={t("denied")}>{rights.denied_tools.join(", ")}</Fact>
        ) : null}
        {mode !== "plan" && list("paths")}
        {mode !== "plan" && list("hosts")}
        {checks.length > 0 && (
          <Fact name={common("checks")}>
            <pre className="font-mono whitespace-pre-wrap">
              <Exact text={checks.join("\n")} />
            </pre>
          </Fact>
        )}
      </Facts>
    </div>
  );
}
