import { expect, test } from "vitest";
import { translatorOf } from "./translate";
import catalog from "./zh.json";

const translate = translatorOf(catalog);

test.each([
  ["This git command publishes work.", "这条 git 命令会发布工作。"],
  ["The bot `is paused` is archived. Restore it first.", "机器人 `is paused` 已归档。请先恢复。"],
  [
    "The session's budget of 100 tokens is used up (120 spent). Resume to go on.",
    "此会话的 100 token 预算已用完（已用 120）。继续即可接着运行。",
  ],
  [
    "local refused the key (HTTP 401: no). Fix the key in KEY. Switching to other/model.",
    "local 拒绝了密钥（HTTP 401: no）。请修正 KEY 中的密钥。正在切换到 other/model。",
  ],
  ["local failed at http://a (Bad. Very bad).", "local（http://a）出错：Bad. Very bad。"],
  ["The person sent it back.", "已被用户退回。"],
  ["`max_usd` on line 3 takes a number above 0", "第 3 行的 `max_usd` 应为大于 0 的数"],
  ["Checks passed: 2. It is merged as abc.", "通过的检查：2。已合并为 abc。"],
  ["Nothing was committed.\nhook: $& said no", "没有提交任何内容。\nhook: $& said no"],
  ["Something that Tiller never says.", "Something that Tiller never says."],
])("%s is translated piece by piece", (english, chinese) => {
  expect(translate(english)).toBe(chinese);
});
