import { expect, test } from "vitest";
import { href, startNavigation, useRoute } from "./navigation";

function open(address: string): unknown {
  useRoute.setState({ page: "elsewhere" }, true);
  history.replaceState(null, "", address);
  startNavigation();
  return useRoute.getState();
}

test.each(["#/session/%", "#/board/%E0%A4%A"])("the malformed address %s leads home", (address) => {
  expect(open(address)).toEqual({ page: "home" });
});

test("a percent sign in a folder's name comes back from the address", () => {
  expect(open(href("board", "/code/100%"))).toEqual({ page: "board", param: "/code/100%" });
});
