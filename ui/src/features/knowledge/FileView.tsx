import { ArrowLeft, BadgeCheck, Pencil } from "lucide-react";
import { type ReactNode, useDeferredValue } from "react";
import { act, useChange, useOperation } from "@/api/client";
import type { KnowledgeEntry, KnowledgeList } from "@/api/generated";
import { Button, IconButton } from "@/components/Button";
import { Form, TextArea } from "@/components/Form";
import { LocalLinks, Markdown } from "@/components/Markdown";
import { PageBody } from "@/components/Page";
import { ErrorText, Loaded } from "@/components/States";
import { Badge } from "@/components/Status";
import { scrollable } from "@/lib/scrollable";
import { common } from "@/lib/strings";
import { StandingBadge } from "./Standing";
import { t } from "./strings";
import { type Edit, select, setEdit, useEdit } from "./view";

type Props = { workspace: string; path: string };

function bodyOf(text: string): string {
  return text.replace(/^\s*---[ \t]*\n(.*?\n)??---[ \t]*(\n|$)/s, "").replace(/^<!--.*-->$/gm, "");
}

export function FileView({
  workspace,
  path,
  library,
}: Props & { library: KnowledgeList }): ReactNode {
  const edit = useEdit(workspace, path);
  const file = useOperation(
    "knowledge/read",
    { workspace, path },
    { enabled: !edit, staleTime: 0 },
  );
  if (edit) return <Editor workspace={workspace} path={path} edit={edit} />;
  const place = library.entries.findIndex((entry) => entry.path === path);
  const ends = (near: 0 | 1): KnowledgeEntry[] =>
    library.links.flatMap(
      (link) => (link[near] === place && library.entries[link[near ? 0 : 1]]) || [],
    );
  function opener(href: string): (() => void) | undefined {
    const placeOf = (relative: string, from = "") =>
      URL.canParse(relative, `file:///${from}`) &&
      new URL(relative, `file:///${from}`).href.replace(/#.*/, "");
    const target = library.entries.find((entry) => placeOf(entry.path) === placeOf(href, path));
    return target && (() => select(workspace, target.path));
  }
  return (
    <>
      <Bar path={path}>
        <IconButton
          icon={ArrowLeft}
          label={t("back")}
          className="-order-1 md:hidden"
          onClick={() => select(workspace, undefined)}
        />
        {file.data?.entry.handling === "note" && (
          <Button
            variant="ghost"
            icon={BadgeCheck}
            onClick={() => act("knowledge/verify", { workspace, path })}
          >
            {t("verify")}
          </Button>
        )}
        <Button
          icon={Pencil}
          disabled={!file.data}
          onClick={() => setEdit(workspace, path, file.data)}
        >
          {common("edit")}
        </Button>
      </Bar>
      <Loaded query={file}>
        {({ entry, text }) => (
          <PageBody>
            <Facts entry={entry} />
            <article className="text-prose">
              <LocalLinks value={opener}>
                <Markdown text={bodyOf(text)} />
              </LocalLinks>
            </article>
            <Links workspace={workspace} title={t("links-to")} entries={ends(0)} />
            <Links workspace={workspace} title={t("linked-from")} entries={ends(1)} />
          </PageBody>
        )}
      </Loaded>
    </>
  );
}

function Bar({ path, children }: { path: string; children: ReactNode }): ReactNode {
  return (
    <div className="flex h-11 shrink-0 items-center gap-2 border-b pr-2.5 pl-4">
      <span className="code flex-1 truncate text-muted">{path}</span>
      {children}
    </div>
  );
}

function Facts({ entry }: { entry: KnowledgeEntry }): ReactNode {
  const { title, description, type, status, verification, tags, globs, handling } = entry;
  const use =
    status === "deprecated"
      ? t("use-deprecated")
      : handling === "rule" && globs.length > 0
        ? t("use-globs", { globs: globs.join(", ") })
        : t(`use-${handling}`);
  return (
    <header className="flex flex-col gap-2 border-b pb-4">
      <h2 className="text-title font-semibold wrap-anywhere">{title}</h2>
      {description && <p className="text-prose text-muted wrap-anywhere">{description}</p>}
      <div className="flex flex-wrap items-center gap-1.5">
        <Badge>{type}</Badge>
        <StandingBadge status={status} />
        {verification !== "unverified" && (
          <Badge tone="done">{t(`verified-${verification}`)}</Badge>
        )}
        <span className="text-detail text-muted">{tags.join(", ")}</span>
      </div>
      <p className="text-detail text-muted">{use}</p>
    </header>
  );
}

function Links(props: { workspace: string; title: string; entries: KnowledgeEntry[] }): ReactNode {
  if (props.entries.length === 0) return null;
  return (
    <section aria-label={props.title} className="-mb-4 flex flex-wrap items-center gap-x-3">
      <h3 className="text-muted">{props.title}</h3>
      {props.entries.map(({ path, title }) => (
        <button
          key={path}
          type="button"
          title={path}
          className="min-h-6 text-left text-accent hover:underline"
          onClick={() => select(props.workspace, path)}
        >
          {title}
        </button>
      ))}
    </section>
  );
}

/** It edits the whole text, so keys that Tiller does not know stay as they are. */
function Editor({ workspace, path, edit }: Props & { edit: Edit }): ReactNode {
  const save = useChange("knowledge/save");
  const preview = useDeferredValue(edit.text);
  const close = (): void => setEdit(workspace, path, undefined);
  const submit = (): void =>
    save.mutate({ workspace, path, text: edit.text, version: edit.version }, { onSuccess: close });
  function discard(): void {
    if (!edit.version) select(workspace, undefined);
    close();
  }
  return (
    <Form className="flex min-h-0 flex-1 flex-col" onSubmit={submit}>
      <Bar path={path}>
        <Button variant="ghost" onClick={discard}>
          {t("discard")}
        </Button>
        <Button type="submit" variant="filled" busy={save.isPending}>
          {common("save")}
        </Button>
      </Bar>
      <div className="px-4 pt-3 empty:hidden">
        <ErrorText error={save.error} />
      </div>
      <div className="grid min-h-0 flex-1 auto-cols-fr auto-rows-fr gap-4 p-4 lg:grid-flow-col">
        <TextArea
          autoFocus
          aria-label={t("text")}
          spellCheck={false}
          className="code"
          value={edit.text}
          onChange={({ target }) => setEdit(workspace, path, { ...edit, text: target.value })}
        />
        <section aria-label={t("preview")} ref={scrollable} className="overflow-y-auto text-prose">
          <Markdown text={bodyOf(preview)} />
        </section>
      </div>
    </Form>
  );
}
