import { may, session, signIn } from "./api.js";
import { fill, h } from "./dom.js";
import { comparePage } from "./pages/compare.js";
import { importPage } from "./pages/import.js";
import { jobsPage } from "./pages/jobs.js";
import { modelPage } from "./pages/model.js";
import { modelsPage } from "./pages/models.js";
import { playgroundPage } from "./pages/playground.js";
import { trainPage } from "./pages/train.js";
import { tryPage } from "./pages/try.js";
import { versionPage } from "./pages/version.js";
import { checkJobs, jobCount } from "./parts/job_watch.js";
import { takeArrival } from "./parts/promotion.js";
import { theme, toggleTheme } from "./theme.js";
import { card, failure, field, lazily, refresh } from "./widgets.js";

const ROUTES = [
  [/^$/, modelsPage, "predict"],
  [/^train$/, trainPage, "train"],
  [/^import$/, importPage, "train"],
  [/^jobs$/, jobsPage, "train"],
  [/^playground$/, playgroundPage, "train"],
  [/^models\/([^/]+)$/, modelPage, "predict"],
  [/^models\/([^/]+)\/versions\/(\d+)$/, versionPage, "predict"],
  [/^models\/([^/]+)\/versions\/(\d+)\/try$/, tryPage, "predict"],
  [/^models\/([^/]+)\/compare\/(\d+)\/(\d+)$/, comparePage, "predict"],
];
const main = document.querySelector("main");
let visit = new AbortController();

function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const place = location.hash.replace(/^#\/?/, "");
  lazily(main, async () => {
    if (session.scope === null) await signIn();
    showFrame(place);
    if (session.scope === null) return keyForm();
    const [pattern, page, scope] = ROUTES.find(([pattern]) => pattern.test(place)) ?? [];
    if (!page) return card("There is no such page", h("a", { href: "#/" }, "Go to the models"));
    if (!may(scope)) return card("This key may not do that", h("p", `The page needs the ${scope} scope.`));
    const names = place.match(pattern).slice(1).map(decodeURIComponent);
    document.title = [names[0] ?? place, "Bunrui"].filter(Boolean).join(" · ");
    checkJobs();
    return [takeArrival(), await page(signal, ...names)];
  });
}

function showFrame(place) {
  const current = ["train", "jobs", "playground"].includes(place) ? place : "";
  const link = (to, text) => h("a", { href: `#/${to}`, ariaCurrent: to === current ? "page" : undefined }, text);
  const forTraining = may("train") && [link("train", "Train"), link("jobs", ["Jobs ", jobCount]), link("playground", "Playground")];
  fill(document.querySelector("nav"), may("predict") && link("", "Models"), forTraining, h("a", { href: "docs" }, "API"));
  const otherTheme = () => (theme() === "dark" ? "Light theme" : "Dark theme");
  const onclick = (event) => {
    toggleTheme();
    fill(event.target, otherTheme());
  };
  // Loading afresh also forgets the file on the Train page.
  const signOut = () => signIn(null).finally(() => location.reload());
  fill(
    document.querySelector("#session"),
    h("button", { onclick }, otherTheme()),
    session.needs_key && session.scope && h("button", { onclick: signOut }, "Sign out"),
  );
}

function keyForm() {
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  const outcome = h("div.stack");
  const onsubmit = async (event) => {
    event.preventDefault();
    try {
      await signIn(input.value.trim());
      if (session.scope === null) throw new Error("That key is not valid.");
      refresh();
    } catch (error) {
      fill(outcome, failure(error));
    }
  };
  setTimeout(() => input.focus());
  const help = "It is kept until this tab closes.";
  return h("form.card.narrow", { onsubmit }, h("h1", "This server needs a key"), field("API key", input, help), outcome, h("button.primary", "Sign in"));
}

addEventListener("hashchange", () => {
  show();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
addEventListener("refresh", () => {
  show();
  main.focus({ preventScroll: true });
});
addEventListener("signedout", () => {
  session.scope = null;
  show();
});
show();
