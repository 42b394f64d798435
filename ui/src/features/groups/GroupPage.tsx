import { Ellipsis, Info, MessagesSquare, Pencil, Trash2 } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import { act, change, useOperation } from "@/api/client";
import type { Group, GroupPost, Speaker } from "@/api/generated";
import { useSession } from "@/api/sessions";
import { href, navigate } from "@/app/navigation";
import { Button, IconButton } from "@/components/Button";
import { EventLine } from "@/components/EventLine";
import { confirmRemoval } from "@/components/FormDialog";
import { PageLink } from "@/components/Link";
import { Markdown } from "@/components/Markdown";
import { Menu, MenuItem } from "@/components/Menu";
import { NoteForm } from "@/components/NoteForm";
import { PageHeader } from "@/components/Page";
import { Sentence } from "@/components/Sentence";
import { EmptyState, Loaded } from "@/components/States";
import { StatusIcon } from "@/components/Status";
import { Dock } from "@/features/inbox/Dock";
import { formatTime } from "@/lib/format";
import { localize } from "@/lib/localize";
import { scrollable } from "@/lib/scrollable";
import { common } from "@/lib/strings";
import { editGroup } from "./GroupDialog";
import { t } from "./strings";

export function GroupPage({ param }: { param?: string }): ReactNode {
  const groups = useOperation("group/list", {});
  const group = groups.data?.find(({ id }) => id === param);
  return (
    <>
      <PageHeader title={group?.name ?? ""} within={{ label: t("bots"), href: href("bots") }}>
        {group && <GroupMenu group={group} />}
      </PageHeader>
      <Loaded query={groups}>
        {() =>
          group ? (
            <Room key={group.id} group={group} />
          ) : (
            !groups.isFetching && <EmptyState icon={MessagesSquare}>{t("gone")}</EmptyState>
          )
        }
      </Loaded>
    </>
  );
}

function GroupMenu({ group }: { group: Group }): ReactNode {
  const { id, name } = group;
  const remove = (): void =>
    confirmRemoval(t("remove", { name }), t("remove-hint"), async () => {
      await change("group/remove", { group: id });
      navigate("bots");
    });
  const trigger = (
    <IconButton icon={Ellipsis} label={common("more-for", { name })} className="ml-auto" />
  );
  return (
    <Menu align="end" trigger={trigger}>
      <MenuItem icon={Pencil} onSelect={() => editGroup(group)}>
        {common("edit")}
      </MenuItem>
      <MenuItem icon={Trash2} onSelect={remove}>
        {common("remove")}
      </MenuItem>
    </Menu>
  );
}

function Room({ group }: { group: Group }): ReactNode {
  const posts = useOperation("group/posts", { group: group.id });
  const [text, setText] = useState("");
  const field = useRef<HTMLTextAreaElement>(null);
  function mention(name: string): void {
    setText(`${text.trimEnd()} @${name} `.trimStart());
    field.current?.focus();
  }
  return (
    <>
      <Loaded query={posts}>
        {(all) =>
          all.length === 0 ? (
            <EmptyState icon={MessagesSquare}>
              {t("empty", { name: group.moderator ?? group.members[0] ?? "" })}
            </EmptyState>
          ) : (
            // A reversed column stays at its end as it grows.
            <section
              aria-label={t("posts")}
              ref={scrollable}
              className="relative flex min-h-0 flex-1 flex-col-reverse overflow-y-auto -outline-offset-2"
            >
              <div className="column mb-auto flex flex-col gap-4 py-6">
                {all.map((post) => (
                  <Post key={post.number} post={post} />
                ))}
              </div>
            </section>
          )
        }
      </Loaded>
      <div className="column flex max-h-[80%] shrink-0 flex-col gap-2 px-2! pb-3 sm:px-3!">
        {group.speaker && <Speaking group={group} speaker={group.speaker} />}
        <NoteForm
          ref={field}
          label={t("write")}
          verb={common("send")}
          text={text}
          onChange={setText}
          send={(said) => change("group/send", { group: group.id, text: said })}
        >
          {[...group.members, "everyone"].map((name) => (
            <Button key={name} variant="ghost" onClick={() => mention(name)}>
              @{name}
            </Button>
          ))}
        </NoteForm>
      </div>
    </>
  );
}

function Post({ post: { author, text, time } }: { post: GroupPost }): ReactNode {
  if (author.kind === "tiller") {
    return (
      <EventLine icon={Info}>
        <Sentence text={text} />
      </EventLine>
    );
  }
  if (author.kind === "person") {
    return (
      <article
        aria-label={common("you")}
        className="-mx-3 rounded-dialog bg-panel px-3 py-2 text-prose whitespace-pre-wrap wrap-anywhere max-sm:-mx-1"
      >
        {localize(text)}
      </article>
    );
  }
  return (
    <article aria-label={author.bot} className="flex flex-col gap-1">
      <header className="flex items-baseline gap-2">
        <span className="font-medium">{author.bot}</span>
        <span className="flex-1 text-detail text-muted">{formatTime(time)}</span>
        <PageLink page="session" param={author.session}>
          {common("transcript")}
        </PageLink>
      </header>
      <Markdown text={localize(text)} />
    </article>
  );
}

function Speaking({ group, speaker }: { group: Group; speaker: Speaker }): ReactNode {
  const session = useSession(speaker.session).data;
  return (
    <>
      <div className="flex items-center gap-2 px-3">
        <StatusIcon status={session?.status ?? "running"} />
        <span className="min-w-0 flex-1 truncate text-muted">
          {t("speaking", { name: speaker.bot })}
        </span>
        <PageLink page="session" param={speaker.session}>
          {common("transcript")}
        </PageLink>
        <Button onClick={() => act("group/stop", { group: group.id })}>{common("stop")}</Button>
      </div>
      {session && <Dock session={session} />}
    </>
  );
}
