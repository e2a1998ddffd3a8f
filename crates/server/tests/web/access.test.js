import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:http";
import { test } from "node:test";

import { ENDLESS, NUMBERS, cells, eventually, listed, run, site, submit } from "./support.js";

const HISTORY = 10;
const server = site(
  `${NUMBERS} GRANT SELECT ON TABLE numbers TO USER bob;
  CREATE TABLE pay (name STRING, amount INT) PARTITIONED BY (y INT); INSERT INTO pay VALUES ('a', 1, 2026);
  GRANT SELECT (name) ON TABLE pay TO USER bob`,
  (home) => {
    for (const user of ["ann", "bob", "eve"]) home.run(["passwd", user], `${user}-word\n`);
    return {
      "hive.server2.authentication": "PASSWORD",
      "hive.security.authorization.enabled": true,
      "hive.users.in.admin.role": "ann",
      "hive.server2.webui.max.historic.queries": HISTORY,
    };
  },
);
const { open, call } = server;
const status = async (user, method, path, headers) => (await call(method, path, { user, headers })).status;

test("the pages need a login, and act as its user", async (t) => {
  assert.equal((await fetch(server.origin)).status, 401);
  assert.equal(await status("nobody", "GET", "viewer"), 401);
  const page = await open(t, "editor", { httpCredentials: { username: "bob", password: "bob-word" } });
  await run(page, "SELECT current_user()");
  assert.deepEqual(await cells(page), [["bob"]]);
  await page.goto(`${server.origin}/#/tables/default/pay`);
  await listed(page, "amount");
  await page.getByRole("link", { name: "sample" }).click();
  await page.getByRole("alert").getByText("Permission denied").waitFor();
});

test("the catalog shows what the privileges allow", async () => {
  const pay = "databases/default/tables/pay";
  for (const part of ["", "/statistics", "/partitions", "/totals"])
    assert.equal(await status("eve", "GET", pay + part), 403);
  for (const part of ["/partitions", "/totals"]) assert.equal(await status("bob", "GET", pay + part), 403);
  assert.equal((await call("GET", pay, { user: "bob" })).json.storage, null);
  const { columns } = (await call("GET", `${pay}/statistics`, { user: "bob" })).json;
  assert.deepEqual(
    columns.map(({ name }) => name),
    ["name"],
  );
});

test("only its user and an administrator see or stop a query", async () => {
  const { summary, session, handle } = await submit(server, ENDLESS, "bob");
  const sees = async (user, list, id) => (await call("GET", list, { user })).json.some((one) => one.id === id);
  for (const [user, expected] of [
    ["bob", true],
    ["ann", true],
    ["eve", false],
  ]) {
    assert.equal(await sees(user, "queries", summary.id), expected, user);
    assert.equal(await sees(user, "sessions", session.id), expected, user);
  }
  assert.equal(await status("eve", "GET", `queries/${summary.id}`), 404);
  assert.equal(await status("eve", "POST", `queries/${summary.id}/cancel`), 404);
  assert.equal(await status("eve", "DELETE", `sessions/${session.id}`), 404);
  assert.equal(await status("ann", "GET", `results/${handle}`), 404);
  assert.equal(await status("ann", "POST", `queries/${summary.id}/cancel`), 200);
  await eventually(
    async () => (await call("GET", `results/${handle}`, { user: "bob" })).json.summary.state === "cancelled",
  );
  assert.equal(await status("eve", "GET", `queries/${summary.id}`), 404);
});

test("no secret is shown, even by an error", async () => {
  const statements = [
    "SET my.password=hunter2",
    "CREATE TABLE kept (a INT) TBLPROPERTIES ('my.password' = 'hunter2')",
    "SELECT 1 FROM numbers TBLPROPERTIES 'my.password' = 'hunter2'",
    "CREATE TABLE broken (a INT) TBLPROPERTIES ('my.password' = 'hunter2' 'hunter2' oops)",
  ];
  for (const statement of statements) {
    const { summary } = await submit(server, statement, "bob");
    const { text } = await call("GET", `queries/${summary.id}`, { user: "ann" });
    assert.ok(text.includes("***") && !text.includes("hunter2"), text);
  }
});

test("another site's page is refused, and so is another name for the server", async () => {
  assert.equal(await status("bob", "POST", "sessions", { origin: server.origin }), 200);
  assert.equal(await status("bob", "POST", "sessions", { origin: "http://localhost:1" }), 403);
  assert.equal(await status("bob", "GET", "queries", { "sec-fetch-site": "cross-site" }), 403);
  const [response] = await once(
    get(server.origin, { auth: "bob:bob-word", headers: { host: "other.example" } }),
    "response",
  );
  assert.equal(response.resume().statusCode, 403);
  const page = await fetch(server.origin, { headers: { authorization: `Basic ${btoa("bob:bob-word")}` } });
  assert.match(
    page.headers.get("content-security-policy"),
    /default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
});

test("the history is bounded, and quick statements do not push out a failure", async () => {
  const failed = await submit(server, "SELECT nothing", "eve");
  for (let n = 0; n < 2 * HISTORY; n++) await submit(server, `SET n=${n}`, "eve");
  const kept = await eventually(async () => {
    const { json } = await call("GET", "queries", { user: "ann" });
    return json.length === HISTORY && json;
  });
  assert.equal(kept[0].opening, `SET n=${2 * HISTORY - 1}`);
  assert.ok(kept.some(({ id }) => id === failed.summary.id));
});
