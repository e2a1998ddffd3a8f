import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { NUMBERS, cells, eventually, listed, site } from "./support.js";

const wide = Array.from({ length: 2000 }, (_, n) => `${n} AS c${n}`).join(", ");
const days = Array.from({ length: 450 }, (_, n) => `PARTITION (n = ${1000 + n})`).join(" ");
const { open } = site(`${NUMBERS} CREATE TABLE wide AS SELECT ${wide};
  CREATE TABLE long (a INT) PARTITIONED BY (n INT); ALTER TABLE long ADD ${days};
  ${readFileSync(new URL("shop.hql", import.meta.url))}`);

const tab = (page, name) => page.getByRole("main").getByRole("link", { name, exact: true }).first().click();

test("links lead from the databases to a table's columns", async (t) => {
  const page = await open(t, "tables");
  await tab(page, "shop");
  assert.deepEqual(await listed(page, "customers"), ["customers", "managed table", "Who buys"]);
  await tab(page, "orders");
  assert.deepEqual(await listed(page, "total"), ["3", "total", "decimal(10,2)", "", ""]);
  assert.deepEqual(await listed(page, "day"), ["5", "day", "date", "partition key", ""]);
  await page.locator(".facts", { hasText: "Partitions7Rows7,000" }).waitFor();
  assert.match(page.url(), /#\/tables\/shop\/orders$/);
});

test("the side panel filters tables and opens their columns", async (t) => {
  const page = await open(t, "tables/shop");
  const panel = page.getByRole("navigation", { name: "Catalog" });
  await panel.getByRole("searchbox").fill("cust");
  await eventually(async () => (await panel.getByRole("link").allTextContents()).join() === "shop,customers");
  await panel.getByRole("link", { name: "customers" }).press("ArrowRight");
  await panel.getByTitle("country string").waitFor();
});

test("the keyboard goes to a table by its name", async (t) => {
  const page = await open(t, "server");
  await page.getByRole("heading", { name: "Sessions" }).waitFor();
  await page.keyboard.press("Control+k");
  await page.keyboard.type("shop unp");
  await page.getByRole("link", { name: "shop.unpaid" }).waitFor();
  await page.keyboard.press("Enter");
  await tab(page, "details");
  await page.getByText("SELECT id, total FROM orders WHERE NOT paid").waitFor();
});

test("partitions come in pages and can be filtered", async (t) => {
  const page = await open(t, "tables/default/long/partitions");
  await page.getByText("1–200 of 450").waitFor();
  assert.equal((await listed(page, ""))[0], "1449");
  await page.getByText("Next").click();
  await page.getByText("201–400 of 450").waitFor();
  await page.reload();
  assert.equal((await listed(page, ""))[0], "1249");
  await page.getByLabel("Filter, as in").fill("n=100");
  await page.getByText("1–10 of 10").waitFor();
});

test("statistics are those of the table or of one partition", async (t) => {
  const page = await open(t, "tables/shop/orders/statistics?partition=day%3D2026-03-02");
  assert.deepEqual((await listed(page, "bigint")).slice(0, 5), ["id", "bigint", "1", "6994", "0"]);
  await tab(page, "statistics");
  await page.getByText("6,300 true, 700 false").waitFor();
  assert.deepEqual((await listed(page, "bigint")).slice(0, 5), ["id", "bigint", "0", "6999", "0"]);
});

test("sample rows come from the last partition", async (t) => {
  const page = await open(t, "tables/shop/orders/sample");
  assert.deepEqual((await cells(page))[0], ["6", "6", "49.50", "true", "2026-03-07"]);
});

test("a wide sample makes only the cells in sight", async (t) => {
  const page = await open(t, "tables/default/wide/sample");
  assert.ok((await cells(page))[0].length < 40);
  await page.getByRole("gridcell").first().click();
  await page.keyboard.press("End");
  assert.equal((await cells(page))[0].at(-1), "1999");
});

test("names and values stay text", async (t) => {
  const page = await open(t, "tables/shop/odd");
  assert.deepEqual(await listed(page, "img"), ["1", "<img src=x>", "string", "", "<script>1</script>"]);
  await tab(page, "partitions");
  await page.locator("tbody").getByText("sample").click();
  assert.deepEqual(await cells(page), [["<b>bold</b>", "it's a/b ${hiveconf:hive.default.fileformat}"]]);
});

test("a secret property is masked", async (t) => {
  const page = await open(t, "tables/shop/orders/details");
  await page.locator(".properties", { hasText: "teamsales" }).getByText("api.password***").waitFor();
});

test("what does not exist says so", async (t) => {
  const page = await open(t, "tables/shop/nothing%zz");
  await page.getByRole("alert").getByText("There is no such table").waitFor();
});
