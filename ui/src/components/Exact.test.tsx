import { render } from "@testing-library/react";
import { expect, test } from "vitest";
import { Exact } from "./Exact";

test.each([
  ["ls\u202e fdp.sh", "ls\\u{202E} fdp.sh"],
  ["a\u200bb\u00a0c", "a\\u{200B}b\\u{A0}c"],
  ["safe\r\u001b[2Kother", "safe\\u{D}\\u{1B}[2Kother"],
  ["echo 你好\n\té", "echo 你好\n\té"],
])("%j is shown as %j", (text, shown) => {
  expect(render(<Exact text={text} />).container.textContent).toBe(shown);
});
