import { FileText } from "lucide-react";
import type { ReactNode } from "react";
import { reveal } from "@/lib/scrollable";
import { baseName, parentOf } from "@/lib/text";
import { t } from "./strings";
import type { Suggestion } from "./suggestions";

export const LIST_ID = "suggestions";

/** The focus stays in the text, which steers this list by its keys. */
export function SuggestionList(props: {
  suggestions: Suggestion[];
  active: number;
  onPick(suggestion: Suggestion): void;
}): ReactNode {
  return (
    <div id={LIST_ID} role="listbox" aria-label={t("suggestions")}>
      {props.suggestions.map((suggestion, index) => (
        <div
          key={suggestion.id}
          id={`${LIST_ID}-${index}`}
          ref={index === props.active ? reveal : undefined}
          role="option"
          tabIndex={-1}
          aria-selected={index === props.active}
          className="menu-item hover:bg-hover"
          onMouseDown={(event) => {
            event.preventDefault();
            props.onPick(suggestion);
          }}
        >
          {"file" in suggestion ? (
            <>
              <FileText className="text-muted" />
              <span className="max-w-full shrink-0 truncate">{baseName(suggestion.file)}</span>
              <span className="truncate text-detail text-muted">{parentOf(suggestion.file)}</span>
            </>
          ) : "text" in suggestion ? (
            <>
              <span className="max-w-2/3 min-w-28 shrink-0 truncate">{suggestion.label}</span>
              <span className="truncate text-detail text-muted">{suggestion.detail}</span>
            </>
          ) : (
            <>
              <span className="min-w-28 shrink-0">
                /{suggestion.command.name}{" "}
                <span className="text-muted">{suggestion.command.argument}</span>
              </span>
              <span className="truncate text-detail text-muted">
                {suggestion.command.description}
              </span>
            </>
          )}
        </div>
      ))}
    </div>
  );
}
