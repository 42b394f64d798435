import { fireEvent } from "@testing-library/react";
import { beforeEach, expect, test, vi } from "vitest";
import { typingHasPaused, watchTyping } from "./typing";

const field = document.body.appendChild(document.createElement("input"));
const heard = vi.fn();
field.addEventListener("keydown", heard);
vi.useFakeTimers({ toFake: ["performance"] });
watchTyping();

beforeEach(() => {
  heard.mockClear();
  vi.advanceTimersByTime(1000);
});

test("an Enter during composition reaches no field", () => {
  fireEvent.keyDown(field, { key: "Enter", isComposing: true });
  expect(heard).not.toHaveBeenCalled();
});

test("WebKit's Enter after composition submits nothing, and the next one does", () => {
  fireEvent.compositionEnd(field);
  expect(fireEvent.keyDown(field, { key: "Enter", keyCode: 229 })).toBe(false);
  expect(heard).not.toHaveBeenCalled();

  vi.advanceTimersByTime(60);
  expect(fireEvent.keyDown(field, { key: "Enter", keyCode: 229 })).toBe(true);
  expect(heard).toHaveBeenCalledOnce();
});

test("typing has paused after half a second", () => {
  fireEvent.input(field);
  vi.advanceTimersByTime(499);
  expect(typingHasPaused()).toBe(false);
  vi.advanceTimersByTime(1);
  expect(typingHasPaused()).toBe(true);
});
