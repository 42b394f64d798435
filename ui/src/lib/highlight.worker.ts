import { createHighlighterCore } from "shiki/core";
import { createJavaScriptRegexEngine } from "shiki/engine/javascript";
import { bundledLanguages } from "shiki/langs";
import dark from "shiki/themes/github-dark-default.mjs";
import light from "shiki/themes/github-light-default.mjs";
import type { HighlightReply, HighlightRequest, Token } from "./highlight";

const themes = { light: "github-light-default", dark: "github-dark-default" };

const highlighter = createHighlighterCore({
  engine: createJavaScriptRegexEngine({ forgiving: true }),
  themes: [light, dark],
});

async function tokenize({ code, language }: HighlightRequest): Promise<Token[][] | null> {
  if (!Object.hasOwn(bundledLanguages, language)) return null;
  const shiki = await highlighter;
  await shiki.loadLanguage(bundledLanguages[language as keyof typeof bundledLanguages]);
  const options = {
    lang: language,
    themes,
    defaultColor: false,
    tokenizeMaxLineLength: 1000,
  } as const;
  return shiki
    .codeToTokens(code, options)
    .tokens.map((line) =>
      line.map(({ content, htmlStyle }) => ({ text: content, style: htmlStyle })),
    );
}

addEventListener("message", async ({ data }: MessageEvent<HighlightRequest>) => {
  const reply: HighlightReply = { id: data.id, lines: await tokenize(data).catch(() => null) };
  postMessage(reply);
});
