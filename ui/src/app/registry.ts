import type { LucideIcon } from "lucide-react";
import type { ComponentType } from "react";
import type {
  CreateSession,
  Event,
  Session,
  SessionId,
  ToolResult,
  Workspace,
} from "@/api/generated";

export type EventOf<Type extends Event["type"]> = Extract<Event, { type: Type }>;

/** Lower comes first. Without one, a contribution comes last. */
type Ordered = { order?: number };

export type SessionProps = { session: Session };

/** Fills the window beside the sidebar, at `#/ID/PARAM`. */
export type Page = Ordered & {
  id: string;
  Component: ComponentType<{ param?: string }>;
  /** The page that the sidebar marks while this one is open. */
  within?: string;
  /** It shows all machines at once. */
  spansMachines?: boolean;
  /** Lists the page in the sidebar and the palette. */
  nav?: {
    label: string;
    icon: LucideIcon;
    /** A page under "more" takes its place in the sidebar once it has been opened. */
    place: "top" | "more" | "bottom";
    /** What it is for, for whoever has not met it. */
    hint?: string;
    keys?: string;
    Badge?: ComponentType;
  };
};

/** A tab of a session's side panel. It gets a flex column of fixed height, and scrolls itself. */
export type Panel = Ordered & {
  id: string;
  label: string;
  /** A hook that hides the tab while it has nothing to show. */
  useShown?(session: Session): boolean;
  Component: ComponentType<SessionProps>;
};

export type SettingsSection = Ordered & {
  id: string;
  label: string;
  icon: LucideIcon;
  Component: ComponentType;
};

/** Something to do, from the palette or by its keys. */
export type Action = Ordered & {
  id: string;
  label: string;
  icon?: LucideIcon;
  /** Such as `mod+shift+k`, where `mod` is Ctrl, or Cmd on a Mac. */
  keys?: string;
  /** Takes the place of `keys` in a browser, which keeps some for itself. */
  browserKeys?: string;
  /** `session` is the one on screen. */
  when?(session: Session | undefined): boolean;
  run(session: Session | undefined): void;
};

/** What a composer writes to: a session, or one that its first message will make from `options`. */
export type ComposerTarget = {
  workspace: string;
  session?: Session;
  options: CreateSession;
  setOptions(changes: CreateSession): void;
};

/** `/name argument` in the composer. */
export type SlashCommand = Ordered & {
  name: string;
  description: string;
  /** Names the argument. A command without one runs as soon as it is picked. */
  argument?: string;
  /** Teams often have a command of this name. If the workspace does, that one runs. */
  givesWay?: boolean;
  when?(target: ComposerTarget): boolean;
  run(target: ComposerTarget, argument: string): void;
};

/** A line of the composer's menu. Picking it writes `text` in place of what was being typed. */
export type Completion = { label: string; detail: string; text: string };

/** Offers what a workspace has for `#`, or for `/` beside the commands. */
export type Completer = Ordered & {
  sign: "#" | "/";
  complete(workspace: string, query: string): Promise<Completion[]>;
};

/** Draws the events of one type in the transcript. Types that have none are passed over. */
export type EventRow = Ordered & {
  type: Event["type"];
  shows(event: Event): boolean;
  Component: ComponentType<{ event: Event; session: Session }>;
};

export function eventRow<Type extends Event["type"]>(
  type: Type,
  Component: ComponentType<{ event: EventOf<Type>; session: Session }>,
  shows: (event: EventOf<Type>) => boolean = () => true,
): EventRow {
  return { type, Component, shows } as EventRow;
}

/** A call's arguments, empty if the model wrote no JSON object, and its result once it has one. */
export type ToolProps = {
  session: Session;
  tool: string;
  input: Record<string, unknown>;
  result?: ToolResult;
  /** The subagent that the call launched. */
  child?: SessionId;
};

/** Draws the calls of one tool. Tools that have none show their name, arguments and output. */
export type ToolView = Ordered & {
  /** A name that ends in `*` stands for all that start with the rest. */
  tool: string;
  icon: LucideIcon;
  /** The row's one line, such as "Edited" and "auth.rs". */
  describe(props: ToolProps): { verb: string; object: string };
  /** Runs of calls that only look fold into one row. */
  folds?: "read" | "search";
  /** Its row goes once it has ended, since another row then tells what came of it. */
  fleeting?: boolean;
  /** What it prints stays in sight while it runs. */
  live?: boolean;
  /** What the row opens to, in place of the output. */
  Body?: ComponentType<ToolProps>;
};

/** Runs before a composer makes its session, and may change how. A failure keeps the draft. */
export type Preparer = Ordered & {
  prepare(options: CreateSession & { workspace: string }): Promise<CreateSession>;
};

export type Slot<Props = object> = Ordered & { id: string; Component: ComponentType<Props> };

type Contributions = {
  pages: Page;
  panels: Panel;
  settings: SettingsSection;
  actions: Action;
  slashCommands: SlashCommand;
  completers: Completer;
  eventRows: EventRow;
  toolViews: ToolView;
  preparers: Preparer;
  /** `Banner`s above every page. */
  appBanners: Slot;
  /** Always mounted: dialogs and watchers. */
  overlays: Slot;
  /** In the composer's bottom line, after the mode and the model. */
  composerControls: Slot<{ target: ComposerTarget }>;
  /** Under the composer of a session that is not made yet, after the workspace. */
  startOptions: Slot<{ target: ComposerTarget }>;
  /** After a session's title in the sidebar. Keep it to an icon. */
  sessionMarks: Slot<SessionProps>;
  /** `MenuItem`s in a workspace's menu. */
  workspaceMenu: Slot<{ workspace: Workspace }>;
  /** `Banner`s under a session's header. */
  banners: Slot<SessionProps>;
  /** Docked above a session's composer. */
  docks: Slot<SessionProps>;
  /** Beside the composer's Send button. */
  composerButtons: Slot<{ target: ComposerTarget }>;
  /** In a session's header, after its title. */
  sessionHeader: Slot<SessionProps>;
  /** `MenuItem`s in a session's menu. */
  sessionMenu: Slot<SessionProps>;
  /** Buttons under the Changes tab, before Commit. */
  reviewActions: Slot<SessionProps>;
  /** `IconButton`s beside a person's message. */
  messageActions: Slot<SessionProps & { event: EventOf<"user_message"> }>;
  /** `IconButton`s on the line that ends a turn. */
  turnActions: Slot<SessionProps & { event: EventOf<"turn_finished"> }>;
};

/** What a folder under `features/` adds to the window: the default export of its `index.ts`. */
export type Feature = { [Kind in keyof Contributions]?: Contributions[Kind][] };

let installed: Feature = {};

export function install(features: Feature[]): void {
  const rank = ({ order }: Ordered): number => order ?? Number.MAX_SAFE_INTEGER;
  const all: Record<string, Ordered[]> = {};
  for (const [kind, added] of features.flatMap((feature) => Object.entries<Ordered[]>(feature))) {
    all[kind] = [...(all[kind] ?? []), ...added];
  }
  for (const list of Object.values(all)) list.sort((a, b) => rank(a) - rank(b));
  installed = all;
}

export function contributions<Kind extends keyof Contributions>(kind: Kind): Contributions[Kind][] {
  return installed[kind] ?? [];
}
