import { Lexer } from "marked";
import { createContext, isValidElement, memo, type ReactNode, use, useRef, useState } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import remend from "remend";
import { scrollable } from "@/lib/scrollable";
import { common } from "@/lib/strings";
import { CodeBlock } from "./Code";
import { ExternalLink } from "./Link";

const PLUGINS = [remarkGfm];

/** Says what opens a link that is no web address. Without an answer, such a link is plain text. */
export const LocalLinks = createContext<(href: string) => (() => void) | undefined>(
  () => undefined,
);

function Link({ href = "", children }: { href?: string; children?: ReactNode }): ReactNode {
  const open = use(LocalLinks)(href);
  if (!open) return <ExternalLink href={href}>{children}</ExternalLink>;
  return (
    <button
      type="button"
      className="text-accent underline underline-offset-2 select-text"
      onClick={open}
    >
      {children}
    </button>
  );
}

const COMPONENTS: Components = {
  a: ({ href, children }) => <Link href={href}>{children}</Link>,
  // Fetching an image would tell its server whatever the model put into the address.
  img: ({ src, alt }) => (
    <ExternalLink href={src}>{common("remote-image", { name: alt || src || "" })}</ExternalLink>
  ),
  table: ({ children }) => <table ref={scrollable}>{children}</table>,
  pre({ children }) {
    if (!isValidElement<{ className?: string; children?: string }>(children)) return children;
    const { className, children: code = "" } = children.props;
    return (
      <CodeBlock code={code.replace(/\n$/, "")} language={className?.replace("language-", "")} />
    );
  },
};

const Block = memo(function Block({ text }: { text: string }): ReactNode {
  return (
    <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
      {text}
    </ReactMarkdown>
  );
});

/** A definition serves links and footnotes in other blocks, so such a text is drawn whole. */
const DEFINITION = /^ {0,3}\[[^\]\n]+\]:/m;

/** The top-level blocks of `text`. Of those `known` from its beginning, only the last two can grow. */
function splitBlocks(text: string, known: string[]): string[] {
  const frozen = known.slice(0, -2);
  const prefix = frozen.join("");
  if (!text.startsWith(prefix)) return splitBlocks(text, []);
  const rest = text.slice(prefix.length);
  if (DEFINITION.test(rest)) return [text];
  const blocks: string[] = [];
  for (const { type, raw } of new Lexer({ gfm: true }).blockTokens(rest, [])) {
    blocks.push(type === "space" ? (blocks.pop() ?? "") + raw : raw);
  }
  return [...frozen, ...blocks];
}

/** Raw HTML stays text. While `streaming`, only the last block is drawn again, its syntax closed. */
export function Markdown({ text, streaming }: { text: string; streaming?: boolean }): ReactNode {
  const known = useRef<string[]>([]);
  // A text that comes whole is parsed in one go, which is quicker.
  const [grows] = useState(streaming);
  const blocks =
    grows || streaming ? splitBlocks(text.replaceAll("\r\n", "\n"), known.current) : [text];
  known.current = blocks;
  return (
    <div className="markdown">
      {blocks.map((block, index) => {
        const open = streaming && index === blocks.length - 1;
        const shown = open ? remend(block, { linkMode: "text-only", katex: false }) : block;
        // biome-ignore lint/suspicious/noArrayIndexKey: blocks are only ever appended
        return <Block key={index} text={shown} />;
      })}
    </div>
  );
}
