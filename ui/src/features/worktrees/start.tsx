import { GitBranch } from "lucide-react";
import type { ReactNode } from "react";
import { create } from "zustand";
import { change } from "@/api/client";
import { navigate } from "@/app/navigation";
import type { ComposerTarget, Preparer } from "@/app/registry";
import { Button } from "@/components/Button";
import { Input } from "@/components/Form";
import { toast } from "@/components/Toasts";
import { tooltip } from "@/components/Tooltip";
import { t } from "./strings";

/** The new session of `workspace` gets a worktree. An empty `name` leaves it to the engine. */
const useWish = create<{ workspace?: string; name: string; preparing: boolean }>(() => ({
  name: "",
  preparing: false,
}));

export function startInWorktree(workspace: string): void {
  useWish.setState({ workspace });
  navigate("home", workspace);
}

export const makeWorktree: Preparer = {
  async prepare({ workspace, trust }) {
    const wish = useWish.getState();
    if (wish.workspace !== workspace) return {};
    useWish.setState({ preparing: true });
    try {
      const name = wish.name.trim() || null;
      const { folder, notes } = await change("worktree/create", { workspace, name, trust });
      for (const note of notes) toast(note);
      useWish.setState({ workspace: undefined, name: "" });
      return { workspace: folder };
    } finally {
      useWish.setState({ preparing: false });
    }
  },
};

export function WorktreeOption({ target }: { target: ComposerTarget }): ReactNode {
  const { workspace, name, preparing } = useWish();
  const wanted = workspace === target.workspace;
  return (
    <>
      <Button
        {...tooltip(t("option.hint"))}
        aria-description={t("option.hint")}
        variant="ghost"
        icon={GitBranch}
        aria-pressed={wanted}
        busy={preparing}
        className="aria-pressed:bg-accent/10 aria-pressed:text-accent!"
        onClick={() => useWish.setState({ workspace: wanted ? undefined : target.workspace })}
      >
        {t(preparing ? "option.preparing" : "option")}
      </Button>
      {wanted && !preparing && (
        <Input
          aria-label={t("name")}
          placeholder={t("name.optional")}
          className="mx-1 w-36"
          value={name}
          onChange={(event) => useWish.setState({ name: event.target.value })}
        />
      )}
    </>
  );
}
