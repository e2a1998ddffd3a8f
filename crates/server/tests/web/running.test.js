import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { ENDLESS, NUMBERS, cells, downloadCsv, eventually, listed, run, site, submit } from "./support.js";

const server = site(NUMBERS + readFileSync(new URL("shop.hql", import.meta.url)));
const { open, call } = server;

const REVENUE = `-- Revenue by day and country
SELECT o.day, c.country, sum(o.total) AS revenue
FROM shop.orders o JOIN shop.customers c ON c.id = o.customer
GROUP BY o.day, c.country
ORDER BY o.day, c.country`;

const operator = (page, text) => page.locator(".operator", { hasText: text }).first();

test("the statement at the cursor runs", async (t) => {
  const page = await open(t, "editor");
  await run(
    page,
    "SELECT 'not; this';\nSELECT upper(name) AS name, id, NULL FROM shop.customers WHERE id < 2 ORDER BY id",
  );
  assert.deepEqual(await cells(page), [
    ["CUSTOMER 0", "0", "NULL"],
    ["CUSTOMER 1", "1", "NULL"],
  ]);
  const coloured = (kind) => page.locator(`.editor .sql-${kind}`).first().textContent();
  assert.deepEqual(await Promise.all(["keyword", "function", "string"].map(coloured)), [
    "SELECT",
    "upper",
    "'not; this'",
  ]);
});

test("a script runs in one session", async (t) => {
  const page = await open(t, "editor");
  await run(
    page,
    "USE shop;\nSET hivevar:n=7;\nCREATE TABLE made AS SELECT ${n} AS n;\nSELECT n FROM made;",
    "Control+Shift+Enter",
  );
  assert.deepEqual(await cells(page), [["7"]]);
  await eventually(async () => (await page.getByLabel("Database").inputValue()) === "shop");
  await page.reload();
  await run(page, "SELECT current_database()");
  assert.deepEqual(await cells(page), [["shop"]]);
});

test("keywords, functions, tables and columns are completed", async (t) => {
  const page = await open(t, "editor");
  const area = page.getByLabel("HiveQL");
  const complete = async (typed, label) => {
    await area.pressSequentially(typed);
    await page.getByRole("option", { selected: true }).getByText(label, { exact: true }).waitFor();
    await page.keyboard.press("Tab");
  };
  await complete("SEL", "SELECT");
  await complete(" 1 FROM shop.cu", "customers");
  await complete(" c WHERE to_da", "to_date");
  await complete("c.cou", "country");
  assert.equal(await area.inputValue(), "SELECT 1 FROM shop.customers c WHERE to_date(c.country");
  await area.pressSequentially(") = date_");
  await page.getByRole("option", { name: "date_add" }).waitFor();
});

test("an error is shown in its place", async (t) => {
  const page = await open(t, "editor");
  await run(page, "SELECT 1;\nSELECT '🐝', contry\nFROM shop.customers");
  await page.getByRole("alert").getByText("did you mean country?").waitFor();
  const mark = await page.locator(".squiggle").boundingBox();
  const word = await page.locator(".editor-sheet pre").evaluate((copy) => {
    const range = new Range();
    range.selectNode([...copy.childNodes].find((node) => node.textContent === "contry"));
    return range.getBoundingClientRect().toJSON();
  });
  for (const measure of ["x", "y", "width"]) assert.ok(Math.abs(mark[measure] - word[measure]) < 1, measure);
  assert.match(await page.locator(".note").textContent(), /did you mean country/);
});

test("a running query shows live figures and can be cancelled", async (t) => {
  const page = await open(t, "editor");
  await run(page, ENDLESS);
  await page.locator(".vertex.running").first().waitFor();
  const figures = () => page.locator(".operator .rows").allTextContents().then(String);
  const earlier = await figures();
  await eventually(async () => (await figures()) !== earlier);
  await page.getByRole("button", { name: "Cancel" }).click();
  await page.getByText("It was cancelled").waitFor();
  await run(page, "SELECT 1");
  assert.deepEqual(await cells(page), [["1"]]);
  assert.equal((await call("GET", "queries")).json.find(({ opening }) => opening === ENDLESS).state, "cancelled");
});

test("another client's query is listed and can be cancelled", async (t) => {
  await submit(server, ENDLESS, "bob");
  const page = await open(t, "queries");
  const [state, , statement, user] = await listed(page, "bob");
  assert.deepEqual([state, statement, user], ["running", ENDLESS, "bob"]);
  await page.getByRole("button", { name: "Cancel" }).click();
  await eventually(async () => (await listed(page, "bob"))[0] === "cancelled");
});

test("a past query keeps its stages, with each operator's rows and time", async (t) => {
  const { summary, session } = await submit(server, REVENUE);
  await call("DELETE", `sessions/${session.id}`);
  const page = await open(t, `queries/${summary.id}`);
  await operator(page, "Map Join").click();
  await page.locator(".inspector", { hasText: /Rows7,000Time in all threads[\d.]+ m?s.*Inner Join/s }).waitFor();
  assert.equal(await operator(page, "File Output").locator(".rows").textContent(), "28");

  const explained = await submit(server, `EXPLAIN ${REVENUE}`);
  const { text } = await call("GET", `results/${explained.handle}/rows?offset=0&count=999`);
  const drawn = await page.locator(".vertex.done header b").allTextContents();
  assert.deepEqual(drawn.sort(), [...new Set(text.match(/(Map|Reducer) \d+/g)), "Fetch"].sort());
  assert.equal(await page.locator(".edge").count(), text.match(/_EDGE/g).length + 1);
});

test("a multi-insert is drawn as far as its moves", async (t) => {
  const page = await open(t, "editor", { colorScheme: "dark" });
  await run(
    page,
    `CREATE TABLE evens (n INT); CREATE TABLE odds (n INT);
FROM numbers INSERT INTO evens SELECT n WHERE n % 2 = 0 INSERT INTO odds SELECT n WHERE n % 2 = 1`,
    "Control+Shift+Enter",
  );
  await page.getByText("25,000 rows changed").waitFor();
  await page.getByRole("tab", { name: "Stages" }).click();
  assert.deepEqual(await page.locator(".vertex.done > p").allTextContents(), ["default.evens", "default.odds"]);
});

test("a long result is paged, and downloaded whole", async (t) => {
  const page = await open(t, "editor");
  await run(page, "SELECT n FROM numbers ORDER BY n");
  await page.getByText("Next").click();
  await page.getByText("501–1,000 of").waitFor();
  assert.deepEqual((await cells(page))[0], ["500"]);
  const numbers = Array.from({ length: 25_000 }, (_, n) => `${n}\r\n`);
  assert.equal(await downloadCsv(page), `n\r\n${numbers.join("")}`);
  await page.getByText("Previous").click();
  await page.getByText("1–500 of 25,000", { exact: true }).waitFor();
});

test("numbers keep their digits, and a download has no formula", async (t) => {
  const page = await open(t, "editor");
  const exact = ["-9007199254740993", "-1234567890123456789.0123456789012345678"];
  await run(
    page,
    `SELECT ${exact[0]} AS big, ${exact[1]}BD AS exact, '=1+1' AS \`@a\`, '' AS e, NULL AS n, array('x', 'y') AS l`,
  );
  assert.deepEqual(await cells(page), [[...exact, "=1+1", "", "NULL", '["x","y"]']]);
  assert.equal(await downloadCsv(page), `big,exact,"'@a",e,n,l\r\n${exact},"'=1+1","",,"[""x"",""y""]"\r\n`);
});

test("a result is charted", async (t) => {
  const page = await open(t, "editor");
  await run(page, REVENUE);
  await page.getByRole("tab", { name: "Chart" }).click();
  await page.locator("polyline").nth(3).waitFor({ state: "attached" });
  assert.deepEqual(await page.locator(".key").allTextContents(), ["Chile", "Japan", "Kenya", "Norway"]);
  await page.getByLabel("Kind").selectOption("bar");
  await eventually(async () => (await page.locator(".plot rect").count()) === 28);
});

test("a link fills a draft and runs nothing", async (t) => {
  const page = await open(t, "editor?sql=DROP+TABLE+numbers");
  assert.equal(await page.getByLabel("HiveQL").inputValue(), "DROP TABLE numbers");
  await run(page, "SELECT count(*) FROM numbers");
  assert.deepEqual(await cells(page), [["25000"]]);
});

test("the server's page has the cache and the sessions", async (t) => {
  await submit(server, "SELECT 1", "carl");
  const page = await open(t, "server");
  assert.deepEqual((await listed(page, "carl")).slice(1, 4), ["carl", "127.0.0.1", "default"]);
  assert.match(await page.getByLabel("Cache", { exact: true }).textContent(), /B\s*of [\d.]+ [MG]B/);
  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("row", { name: "carl" }).getByRole("button").click();
  await page.getByText("carl").waitFor({ state: "detached" });
});

// The last, since the join keeps its threads busy until the server ends.
test("a cancelled join that gives no rows holds up no later query", async (t) => {
  const page = await open(t, "editor");
  await run(page, ENDLESS.replace(">", "<"));
  await page.locator(".vertex.done").first().waitFor();
  await page.keyboard.press("Control+.");
  await page.getByText("It was cancelled").waitFor();
  assert.equal((await submit(server, REVENUE)).summary.rows, 28);
});
