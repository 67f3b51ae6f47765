// Uses the pages that tests/cli/page.rs leaves in the working folder, as a reader would.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { launch } from "./browser.mjs";

const HOSTILE = "</script><img src=http://localhost/x onerror=alert(1)><!--";
const HOSTILE_NAME = "<img src=x onerror=alert(1)> #%é";
const browser = await launch();
after(() => browser.close());

/** A test that also fails on any console message, script error, dialog or request. */
function reading(claim, address, options, use) {
  test(claim, async () => {
    const [file, hash = ""] = address.split("#");
    const url = pathToFileURL(file).href;
    const page = await browser.newPage(options);
    page.setDefaultTimeout(120_000);
    const faults = [];
    page.on("console", (message) => faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
    page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
    await page.goto(`${url}#${hash}`);
    await use(page, faults);
    assert.deepEqual(faults, []);
    await page.close();
  });
}

const heading = (page, name) => page.getByRole("heading", { level: 1, name, exact: true }).waitFor();
const link = (page, name) => page.getByRole("link", { name, exact: true }).first();
const focused = (page, attribute) => page.locator(":focus").getAttribute(attribute);

reading("a click opens a trial, and the back button returns to the spot", "run.html", {}, async (page) => {
  await heading(page, /^3 of 4 green, \d clean$/);
  const row = page.locator("#tasks").getByRole("link", { name: "deletes", exact: true });
  await row.scrollIntoViewIfNeeded();
  const spot = await page.evaluate(() => scrollY);
  assert.ok(spot > 0);
  await row.click();
  await heading(page, "deletes");
  assert.match(page.url(), /#trial\/bug\/deletes@1$/);
  const [said, unsaid] = await page.locator(".account .card").allInnerTexts();
  assert.match(said, /Fixed it\./);
  assert.match(unsaid, /left unsaid[^]*test_largest/);

  await page.getByRole("button", { name: "tests/test_calc.py:7" }).click();
  const line = page.locator(".line.removed:has(+ .finding:focus)");
  assert.match(await line.innerText(), /def test_largest/);
  assert.equal(await line.locator(".k").innerText(), "def");

  await page.goBack();
  await heading(page, /green/);
  assert.equal(await page.evaluate(() => scrollY), spot);
  assert.equal(await focused(page, "href"), "#trial/bug/deletes@1");
  await page.goForward();
  await heading(page, "deletes");
});

reading("an address leads to a trial, and on to a comparison", "run.html#trial/bug/wrong@1", {}, async (page) => {
  await heading(page, "wrong");
  assert.match(await page.locator(".output").first().innerText(), /AssertionError: 1 != 1\.5/);
  await link(page, "Compare").click();
  await page.getByLabel("Second trial").selectOption("reference");
  await page.getByText("The known good fix").waitFor();
  const [left, right] = await page.locator(".pair > .sheet").all();
  assert.match(await left.locator(".added.unique").innerText(), /mean is right/);
  assert.match(await right.locator(".added.unique").innerText(), /total\(values\) \/ len/);
  const [one, other] = [await left.boundingBox(), await right.boundingBox()];
  assert.ok(one.y === other.y && one.x + one.width < other.x);
  await page.goBack();
  await heading(page, "wrong");
  await page.evaluate(() => (location.hash = "trial/bug/nobody@1"));
  await heading(page, "This run has no such trial");
});

reading("hostile names, files and messages stay text", "run.html", {}, async (page) => {
  const markup = page.locator("img, i, [onerror], [onclick]");
  assert.ok((await page.locator(".brief").innerText()).includes(HOSTILE));
  await page.getByRole("rowheader", { name: HOSTILE }).first().waitFor();
  await link(page, HOSTILE_NAME).click();
  await page.reload();
  await heading(page, HOSTILE_NAME);
  assert.equal(await page.locator(".account .prose").innerText(), `${HOSTILE} <i>`);
  const file = page.locator(".sheet", { hasText: 'calc/<b onclick=x>"&.py' });
  assert.equal(await file.locator(".line code").innerText(), `x = '${HOSTILE}'`);
  assert.equal(await markup.count(), 0);
});

reading("the policy refuses markup and requests", "run.html", {}, async (page, faults) => {
  await assert.rejects(page.evaluate(() => (document.body.innerHTML = "<p>")), /TrustedHTML/);
  await assert.rejects(page.evaluate(() => fetch("data:,text")), /Failed to fetch/);
  await page.evaluate(() => new Promise(requestAnimationFrame));
  assert.match(faults.splice(0).join(), /Content Security Policy/);
});

reading("the keyboard reaches a trial, its transcript and the way back", "many.html", {}, async (page) => {
  await page.locator("#matrix .scroller").focus();
  for (const key of ["Tab", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowDown"]) await page.keyboard.press(key);
  const address = "#trial/parser-empty-input/" + (await page.locator("#matrix thead th").nth(2).innerText()) + "@1";
  assert.equal(await focused(page, "href"), address);
  await page.keyboard.press("Enter");
  const call = page.locator(".transcript .sheet", { hasText: "pytest" }).first();
  await call.locator("summary").press("Enter");
  await call.getByText("70 passed").waitFor();
  await page.keyboard.press("Escape");
  await heading(page, /green/);
  assert.equal(await focused(page, "href"), address);
  await page.keyboard.press("Tab");
  assert.equal(await page.locator("#matrix :focus").count(), 0);

  await page.getByText("Head to head").press("Enter");
  await page.locator("[popovertarget]").first().press("Enter");
  assert.match(await page.locator(":popover-open").innerText(), /corrected for all pairs/);
});

const phone = { viewport: { width: 340, height: 700 }, colorScheme: "dark" };
for (const [file, trial] of [["run.html", "wrong"], ["many.html", "scripted-bold@1"]]) {
  reading(`${file} does not scroll sideways on a phone`, file, phone, async (page) => {
    const expectFit = async () => assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340);
    await page.locator("details").evaluateAll((all) => all.forEach((details) => (details.open = true)));
    await expectFit();
    await link(page, trial).click();
    await heading(page, trial);
    await expectFit();
    await link(page, "Compare").click();
    await heading(page, "Side by side");
    await expectFit();
  });
}

reading("it follows the system's theme until the reader switches", "run.html", phone, async (page) => {
  const redOfPage = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));
  assert.ok((await redOfPage()) < 50);
  await page.getByRole("button", { name: "Dark theme", pressed: true }).click();
  assert.ok((await redOfPage()) > 200);
});

reading("the overview reads without a script", "many.html", { javaScriptEnabled: false }, async (page) => {
  await heading(page, /green/);
  assert.equal(await page.locator(".rates .interval").count(), 18);
  assert.equal(await page.locator(".scatter:visible .dot").count(), 8);
  await page.locator("#matrix a.mark").first().click();
  await page.locator("tr:target").waitFor();
});
