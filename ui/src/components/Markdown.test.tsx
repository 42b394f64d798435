import { cleanup, fireEvent, render, screen } from "@testing-library/react";
import { Tooltip } from "radix-ui";
import { afterEach, expect, test, vi } from "vitest";
import { host } from "@/api/transport";
import { Markdown } from "./Markdown";

const wrapper = Tooltip.Provider;

afterEach(cleanup);

test("raw HTML stays text, and no image is fetched", () => {
  const text =
    '<script>alert(1)</script>\n\n<img src="x" onerror="alert(1)">\n\n![chart](https://example.com/a.png)';
  const { container } = render(<Markdown text={text} />, { wrapper });
  expect(container.querySelector("script, img")).toBeNull();
  expect(container.textContent).toContain("<script>alert(1)</script>");
  expect(screen.getByRole("link").textContent).toBe("Image: chart");
});

test("a web link opens in the system's browser, and any other is no link", () => {
  const openUrl = vi.spyOn(host, "openUrl").mockResolvedValue();
  render(<Markdown text="[a](https://example.com) [b](javascript:alert(1)) [c](file:///etc)" />, {
    wrapper,
  });
  const followed = fireEvent.click(screen.getByRole("link"));
  expect(followed).toBe(false);
  expect(openUrl).toHaveBeenCalledExactlyOnceWith("https://example.com");
});

test("half-written syntax is closed while it streams", () => {
  const { container } = render(<Markdown streaming text="This is **bol" />, { wrapper });
  expect(container.querySelector("strong")?.textContent).toBe("bol");
});

test.each([1, 3, 17])(
  "text that streamed %i characters at a time ends as if it came whole",
  (step) => {
    const text =
      "# Plan\r\n\r\n1. One\n\n   more\n2. Two\n\nTitle\n---\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```\nx\n\ny\n```\n> said\nlazily\n\n\tindented\n\nSee [it].\n\n[it]: https://example.com\n";
    const streamed = render(<Markdown streaming text="" />, { wrapper });
    for (let end = 0; end < text.length; end += step)
      streamed.rerender(<Markdown streaming text={text.slice(0, end)} />);
    streamed.rerender(<Markdown text={text} />);
    const whole = render(<Markdown text={text} />, { wrapper });
    expect(streamed.container.innerHTML).toBe(whole.container.innerHTML);
  },
);
