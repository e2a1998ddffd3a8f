import assert from "node:assert/strict";
import { test } from "node:test";

import { NUMBERS, cells, listed, run, site } from "./support.js";

const PORT = "hive.server2.webui.port";

const server = site(NUMBERS, async (home) => {
  const scheduler = (await home.start(["scheduler", "--port=0"], "listening on")).split(" ").at(-1);
  await home.start(["executor", `--scheduler=${scheduler}`, "--port=0", "--cores=2"], "listening on");
  return { "skep.scheduler": scheduler, "hive.exec.mode.local.auto": false };
});

test("a cluster's executors and jobs are shown", async (t) => {
  const page = await server.open(t, "editor");
  await run(page, "SELECT n % 2, count(*) FROM numbers GROUP BY n % 2 ORDER BY 1");
  assert.deepEqual(await cells(page), [
    ["0", "12500"],
    ["1", "12500"],
  ]);
  await page.getByRole("tab", { name: "Stages" }).click();
  const rowsOf = (title) => page.locator(".operator", { hasText: title }).last().locator(".rows").textContent();
  assert.deepEqual([await rowsOf("TableScan"), await rowsOf("Group By")], ["25K", "2"]);
  await page.getByRole("link", { name: "Server" }).click();
  assert.equal((await listed(page, /127\.0\.0\.1:\d+/))[1], "2");
  await page.locator(".facts", { hasText: "Succeeded1" }).waitFor();
});

test("a second server runs without the default port, but not without one that was asked for", async () => {
  // Whether the first gets the port or something else has it, it is taken for the second.
  await server.home.serve({ [PORT]: undefined });
  assert.equal((await server.home.serve({ [PORT]: undefined })).web, undefined);
  assert.equal((await server.home.serve({ [PORT]: 0 })).web, undefined);
  await assert.rejects(server.home.serve({ [PORT]: new URL(server.origin).port }), /change hive.server2.webui.port/);
});
