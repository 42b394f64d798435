import { Ellipsis, X } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { useShownMachine } from "@/api/machines";
import { useLayout } from "@/app/layout";
import { href, navigate, useRoute } from "@/app/navigation";
import { contributions, type Page } from "@/app/registry";
import { IconButton } from "@/components/Button";
import { Menu, MenuItem } from "@/components/Menu";
import { t } from "./strings";

type Nav = NonNullable<Page["nav"]>;
type Listed = Nav & { id: string };

function listed(place: Nav["place"]): Listed[] {
  return contributions("pages").flatMap(({ id, nav }) =>
    nav?.place === place ? [{ id, ...nav }] : [],
  );
}

function useCurrent(): string {
  const page = useRoute((route) => route.page);
  return contributions("pages").find(({ id }) => id === page)?.within ?? page;
}

function PageLink({ page }: { page: Listed }): ReactNode {
  const current = useCurrent() === page.id;
  const { machine } = useShownMachine();
  return (
    <a
      href={href(page.id, undefined, machine)}
      aria-current={current ? "page" : undefined}
      className="nav-row"
    >
      <page.icon className="text-muted" />
      <span className="flex-1 truncate">{page.label}</span>
      {page.Badge && <page.Badge />}
    </a>
  );
}

export function PageLinks({ place }: { place: "top" | "bottom" }): ReactNode {
  return listed(place).map((page) => <PageLink key={page.id} page={page} />);
}

function setMet(id: string, isMet: boolean): void {
  useLayout.setState(({ met }) => {
    const others = met.filter((each) => each !== id);
    return { met: isMet ? [...others, id] : others };
  });
}

/** The pages that the person has opened before, and a menu of the others. */
export function MorePages(): ReactNode {
  const met = useLayout((layout) => layout.met);
  const current = useCurrent();
  const pages = listed("more");
  const meets = pages.some(({ id }) => id === current);
  useEffect(() => {
    if (meets) setMet(current, true);
  }, [meets, current]);

  const others = pages.filter(({ id }) => !met.includes(id));
  const trigger = (
    <button type="button" className="nav-row aria-expanded:bg-hover">
      <Ellipsis className="text-muted" />
      {t("more-pages")}
    </button>
  );
  return (
    <>
      {pages
        .filter(({ id }) => met.includes(id))
        .map((page) => (
          <div key={page.id} className="group/row flex items-center *:first:flex-1">
            <PageLink page={page} />
            <span className="row-actions">
              <IconButton
                icon={X}
                label={t("put-away", { name: page.label })}
                onClick={() => setMet(page.id, false)}
              />
            </span>
          </div>
        ))}
      {others.length > 0 && (
        <Menu trigger={trigger}>
          {others.map(({ id, icon, label, hint }) => (
            <MenuItem key={id} icon={icon} hint={hint} onSelect={() => navigate(id)}>
              {label}
            </MenuItem>
          ))}
        </Menu>
      )}
    </>
  );
}
