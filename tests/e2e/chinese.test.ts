import { expect, test } from "vitest";
import { App } from "./support/app";
import { openPage } from "./support/chromium";
import { inspect } from "./support/inspect";
import { shell } from "./support/model";

test("the page speaks the system's Chinese, the engine's words too, until English is chosen", async () => {
  const app = await App.start({
    steps: [shell("git push origin main"), { status: 401, text: "bad key" }],
  });
  const page = await openPage(app.server.url, { locale: "zh-CN" });
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  await page.getByRole("textbox", { name: "消息", exact: true }).fill("推送这个分支");
  await page.keyboard.press("Enter");
  await page.getByText("这条 git 命令会发布工作。").waitFor();
  expect(await page.locator("html").getAttribute("lang")).toBe("zh");
  await inspect(page, "zh-approval");
  await button("拒绝").click();
  await page.getByText(/local (拒绝了|没有)密钥/).waitFor();
  await page.getByRole("tab", { name: "轨迹" }).click();
  await page.getByText("已询问 · 这条 git 命令会发布工作。").waitFor();

  await page.getByRole("link", { name: "设置", exact: true }).click();
  await page.getByRole("radio", { name: "English" }).click();
  await page.getByRole("heading", { name: "General" }).waitFor();
  await page.getByRole("radio", { name: "简体中文" }).click();
  await page.getByRole("heading", { name: "通用" }).waitFor();
  // The choice is a setting, so it reaches a page whose system speaks English.
  await app.page.getByRole("link", { name: "收件箱" }).waitFor();
});
