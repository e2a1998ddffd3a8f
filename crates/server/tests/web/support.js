// A server on loopback, and Chromium to look at it with.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, before } from "node:test";

// Unlike `import`, this looks in NODE_PATH.
const { chromium } = createRequire(import.meta.url)("playwright-core");

const { SKEP_PROGRAM, SKEP_CHROMIUM, SKEP_SCREENSHOTS, SKEP_PAGES_FROM_DISK } = process.env;
const ASSETS = join(import.meta.dirname, "../../src/web/assets");
const OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];
const PATIENCE = 30_000;

process.on("SIGTERM", () => process.exit(1));

/** A query that would take days. */
export const ENDLESS = "SELECT count(*) FROM numbers a, numbers b, numbers c WHERE a.n + b.n + c.n > 0";
export const NUMBERS = "CREATE TABLE numbers AS SELECT pos AS n FROM (SELECT posexplode(split(space(24999), ' '))) t;";

export async function freePort() {
  const socket = createServer().listen(0, "127.0.0.1");
  await once(socket, "listening");
  const { port } = socket.address();
  await new Promise((resolve) => socket.close(resolve));
  return port;
}

export class Home {
  root = mkdtempSync(join(tmpdir(), "skep-web-"));
  #options = { env: { PATH: process.env.PATH, SKEP_HOME: this.root } };
  #running = [];

  run(words, input) {
    return execFileSync(SKEP_PROGRAM, words, { ...this.#options, input, stdio: "pipe", encoding: "utf8" });
  }

  /** Starts the program, and gives the first line that it prints with `word` in it. */
  start(words, word) {
    const child = spawn(SKEP_PROGRAM, words, this.#options);
    this.#running.push(child);
    process.on("exit", () => child.kill("SIGKILL"));
    const printed = [];
    return new Promise((resolve, reject) => {
      for (const input of [child.stdout, child.stderr]) {
        createInterface({ input }).on("line", (line) => (line.includes(word) ? resolve(line) : printed.push(line)));
      }
      child.on("close", () => reject(new Error(printed.join("\n"))));
    });
  }

  /** Gives the addresses that the server has logged. */
  async serve(settings) {
    const ports = { "hive.server2.thrift.port": 0, "hive.server2.thrift.http.port": 0 };
    const unused = { "hive.metastore.port": -1, "templeton.port": -1 };
    const all = { ...ports, ...unused, "hive.server2.webui.port": await freePort(), ...settings };
    const flags = Object.entries(all).filter(([, value]) => value !== undefined);
    return JSON.parse(await this.start(["serve", ...flags.map((pair) => `--hiveconf=${pair.join("=")}`)], '"ready"'));
  }

  async close() {
    const alive = this.#running.filter((child) => child.exitCode === null);
    await Promise.all(alive.map((child) => child.kill("SIGKILL") && once(child, "close")));
    rmSync(this.root, { recursive: true });
  }
}

/** A server and a browser for the tests of one file. `prepare` is given the home, and may give settings. */
export function site(script, prepare = () => {}) {
  const own = { home: new Home(), origin: "", open, call };
  let browser;
  before(async () => {
    own.home.run(["-S", "-e", script]);
    own.addresses = await own.home.serve(await prepare(own.home));
    own.origin = `http://${own.addresses.web}`;
    browser = await chromium.launch({ executablePath: SKEP_CHROMIUM, args: OFFLINE });
  });
  after(async () => {
    await browser?.close();
    await own.home.close();
  });
  return own;

  /** Opens a page. The test fails if it throws, breaks its policy or asks anything of another server. */
  async function open(test, path, options = {}) {
    const context = await browser.newContext({ viewport: { width: 1440, height: 860 }, ...options });
    const [page, faults] = [await context.newPage(), []];
    page.setDefaultTimeout(PATIENCE);
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (line) => /Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on("request", (request) => request.url().startsWith(own.origin) || faults.push(request.url()));
    if (SKEP_PAGES_FROM_DISK) {
      await context.route(/\.(js|css|svg)$/, (route) =>
        route.fulfill({ path: ASSETS + new URL(route.request().url()).pathname }),
      );
    }
    test.after(async () => {
      if (SKEP_SCREENSHOTS)
        await page.screenshot({ path: join(SKEP_SCREENSHOTS, `${test.name.replace(/\W+/g, "-")}.png`) });
      await context.close();
      assert.deepEqual(faults, []);
    });
    await page.goto(`${own.origin}/#/${path}`);
    return page;
  }

  /** Calls the server as its pages do. A user's password is `USER-word`. */
  async function call(method, path, { user, body, headers } = {}) {
    const login = user && { authorization: `Basic ${btoa(`${user}:${user}-word`)}` };
    const request = {
      method,
      body: JSON.stringify(body),
      headers: { "content-type": "application/json", ...login, ...headers },
    };
    const response = await fetch(`${own.origin}/api/${path}`, request);
    const text = await response.text();
    return { status: response.status, text, json: response.ok && !path.endsWith("/csv") ? JSON.parse(text) : null };
  }
}

/** Starts a statement in a new session, with no page. Unless it is `ENDLESS`, waits for its end. */
export async function submit({ call }, statement, user) {
  const session = (await call("POST", "sessions", { user })).json;
  const { handle } = (await call("POST", "results", { user, body: { session: session.handle, statement } })).json;
  return eventually(async () => {
    const { json } = await call("GET", `results/${handle}`, { user });
    return (statement === ENDLESS || !["pending", "running"].includes(json.summary.state)) && { ...json, session };
  });
}

export async function run(page, statement, keys = "Control+Enter") {
  await page.getByLabel("HiveQL").fill(statement);
  await page.keyboard.press(keys);
}

/** The cells of the result that are in sight, once it is shown. */
export async function cells(page) {
  await page.getByRole("gridcell").first().waitFor();
  const read = (rows) =>
    rows.map((row) => [...row.querySelectorAll("[role=gridcell]")].map((cell) => cell.textContent));
  return page.locator(".grid-body > div").evaluateAll(read);
}

/** The row of a list that has this text, as its cells. */
export async function listed(page, text) {
  const row = page.locator("tbody tr", { hasText: text }).first();
  await row.waitFor();
  return row.locator("td").allTextContents();
}

export async function downloadCsv(page) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download CSV").click()]);
  return readFileSync(await download.path(), "utf8");
}

/** Gives what `read` gives, once that is something. */
export async function eventually(read) {
  for (const deadline = Date.now() + PATIENCE; Date.now() < deadline;) {
    const found = await read();
    if (found) return found;
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  assert.fail(`Never held: ${read}`);
}
