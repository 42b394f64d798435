import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { App } from "./support/app";
import { shell } from "./support/model";
import { freePort } from "./support/processes";

test("the registries are asked about once, and the running command goes on", async () => {
  const site = createServer((_, response) => response.end("hello from the mirror"));
  onTestFinished(() => site.close().closeAllConnections());
  await once(site.listen(0, "127.0.0.1"), "listening");
  const address = `127.0.0.1:${(site.address() as AddressInfo).port}`;
  const fetch = () => shell(`curl -sS --noproxy '' http://${address}/`);
  const app = await App.start({
    // As the person's package mirror, it is asked about like a host on the internet.
    env: { PIP_INDEX_URL: `http://${address}/simple` },
    steps: [fetch(), fetch(), { text: "Fetched twice." }],
  });
  await app.send("Fetch it");
  const card = app.page.getByRole("region", { name: "Connect to the package registries?" });
  await card.getByText("and the mirrors in your own settings").waitFor();
  await card.getByText(address).first().waitFor();
  await app.button("Always allow").click();
  await app.page.getByRole("menuitem", { name: "In this session" }).click();
  await app.shows("Fetched twice.");
  await app.shows("Always allowed in this session");
  expect((await app.model.requests())[2]?.match(/hello from the mirror/g)).toHaveLength(2);
});

test("a service of this machine is asked about by its port, its program and the command", async () => {
  const site = createServer((_, response) => response.end("three rows"));
  onTestFinished(() => site.close().closeAllConnections());
  await once(site.listen(0, "127.0.0.1"), "listening");
  const { port } = site.address() as AddressInfo;
  const line = `curl -sS localhost:${port}`;
  const app = await App.start({ steps: [shell(line), shell(line), { text: "Read twice." }] });
  await app.send("Read the table");
  const card = app.page.getByRole("region", { name: "Connect to this port of your machine?" });
  await card
    .getByText(new RegExp(`port ${port} of this machine, where .+ listens.*${line}`))
    .waitFor();
  await card.getByText("Port of this machine", { exact: true }).waitFor();
  await app.button("Always allow").click();
  await app.page.getByRole("menuitem", { name: "In this session" }).click();
  await app.shows("Read twice.");
  expect((await app.model.requests())[2]?.match(/three rows/g)).toHaveLength(2);
});

test("a server in the sandbox opens in the person's browser", async () => {
  const port = await freePort();
  const app = await App.start({
    files: { "index.html": "<h1>Tide tables</h1>" },
    steps: [
      shell(`python3 -m http.server --bind 127.0.0.1 ${port}`, { background: true }),
      { text: "It is served." },
    ],
  });
  await app.send("Serve the site");
  await app.button(`Open port ${port} in the browser`).waitFor();
  const opened = app.page.context().waitForEvent("page");
  await app.button(`Open port ${port} in the browser`).click();
  await (await opened).getByRole("heading", { name: "Tide tables" }).waitFor();
});
