import { expect, test } from "vitest";
import { wordsOf } from "./entry";

test.each([
  ["npx -y server", ["npx", "-y", "server"]],
  [`node "my server.js" --name='a b' ""`, ["node", "my server.js", "--name=a b", ""]],
  [String.raw`C:\tools\server.exe  it's`, [String.raw`C:\tools\server.exe`, "it's"]],
])("the command %s is split into its words", (line, words) => {
  expect(wordsOf(line)).toEqual(words);
});
