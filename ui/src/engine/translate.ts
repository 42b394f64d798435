/**
 * The engine's format strings, each with its translation, or `null` if no person reads it here.
 * A translation names holes as its original does. `{}` takes the unnamed ones in order, and `{#2}`
 * the second of them.
 */
export type Catalog = Record<string, string | null>;

const HOLE = /\{(#?\w*)(?::[^{}]*)?\}/g;

const DEEPEST = 6;
const LONGEST_TEXT = 20_000;
const SENTENCE_END = /(?<=[.?]) (?=\S)/g;
const ANYTHING = "([^]*?)";
const WITHIN_A_SENTENCE = "((?:(?!\\. [A-Z]).)*?)";

type Pattern = { words: string[]; names: string[]; translation: string };

/** The names of a text's holes, in order. The unnamed ones are numbered. */
export function holesOf(text: string): string[] {
  let unnamed = 0;
  return [...text.matchAll(HOLE)].map(([, name]) => name || `#${++unnamed}`);
}

/** What is in each hole. Unless `lax`, only a hole at either end may hold whole sentences. */
function fill({ words }: Pattern, text: string, lax: boolean): string[] | undefined {
  if (!words.every((word) => text.includes(word.trimEnd()))) return undefined;
  const source = words.map((word, place) => {
    const isLast = place === words.length - 1;
    const beforeLastHole = place === words.length - 2 && words.at(-1) === "";
    const exact = (beforeLastHole ? word.trimEnd() : word).replace(/[^\w\s]/g, "\\$&");
    if (isLast) return exact;
    // With only a space between the last two holes, the first holds one word.
    if (beforeLastHole && word === " ") return `(?: |$)${ANYTHING}`;
    if (beforeLastHole) return `${exact}\\s*${ANYTHING}`;
    return exact + (lax || (place === 0 && word === "") ? ANYTHING : WITHIN_A_SENTENCE);
  });
  return new RegExp(`^${source.join("")}$`).exec(text)?.slice(1);
}

/** Gives the function that translates a message. What the catalog does not know stays as it is. */
export function translatorOf(catalog: Catalog): (text: string) => string {
  const patterns = Object.entries(catalog)
    .flatMap(([original, translation]): Pattern[] => {
      const words = original.split(HOLE).filter((_, place) => place % 2 === 0);
      return translation ? [{ words, names: holesOf(original), translation }] : [];
    })
    .sort((a, b) => b.words.join("").length - a.words.join("").length);

  function whole(text: string, depth: number, lax = false): string | undefined {
    for (const pattern of patterns) {
      const pieces = fill(pattern, text, lax);
      if (!pieces) continue;
      const { words, names, translation } = pattern;
      const wanted = holesOf(translation);
      return translation.replace(HOLE, () => {
        const place = names.indexOf(wanted.shift() ?? "");
        const piece = pieces[place] ?? "";
        // What stands in quotes is a name, whatever it says.
        return /[`"“]$/.test(words[place] ?? "") ? piece : translate(piece, depth + 1);
      });
    }
  }

  function sentenceBySentence(text: string, depth: number): string | undefined {
    for (const { index } of [...text.matchAll(SENTENCE_END)].slice(0, DEEPEST)) {
      const start = whole(text.slice(0, index), depth);
      if (start) return start + translate(text.slice(index + 1), depth + 1);
    }
  }

  function translate(text: string, depth: number): string {
    const bare = text.trim();
    if (!bare || depth > DEEPEST || text.length > LONGEST_TEXT) return text;
    const known = whole(bare, depth) ?? sentenceBySentence(bare, depth) ?? whole(bare, depth, true);
    if (known || !bare.includes("\n")) return known ?? text;
    // A line that starts in lower case is a program's output, though it may look like a phrase.
    return text.replace(/^[A-Z-].*/gm, (line) => translate(line, depth + 1));
  }

  return (text) => translate(text, 0);
}
