// Buttons that change what is served. Each says what it will do, by the state that its page
// shows, and the server does it only while that state holds. A key that may not use one gets none.

import { get, may, path, send } from "../api.js";
import { h } from "../dom.js";
import { count, listed, methodName, percent, quoted, sum, when } from "../format.js";
import { action, dialog, refresh } from "../widgets.js";
import { reworded } from "../wording.js";
import { obstacles } from "./obstacles.js";

const PRODUCTION = "production";

export async function releaseState(name, signal) {
  const state = await get(path`models/${name}/aliases`, signal);
  return { ...state, name, aliases: new Map(Object.entries(state.aliases)), trials: new Map(Object.entries(state.trials)), rollbacks: new Map(Object.entries(state.rollbacks)) };
}

export const trialName = ({ version, share }) => (share ? `canary of version ${version} (${percent(share)} of requests)` : `shadow of version ${version}`);

/** What a version does at present. */
export function roles({ aliases, trials, serving_version }, number) {
  const held = [...aliases].filter(([, own]) => own === number).map(([alias]) => alias);
  const tried = [...trials.values()].filter(({ version }) => version === number).map(({ share }) => (share ? "canary" : "shadow"));
  return [...held, ...new Set(tried), ...(number === serving_version && !aliases.has(PRODUCTION) ? ["serving"] : [])];
}

const points = (lines) => h("ul.points", lines.flat().filter(Boolean).map((line) => h("li", line)));

async function refuseAsStale(now) {
  const lines = [
    "Nothing was changed, because the model's versions or aliases have moved since this page was opened.",
    now.serving_version ? `Version ${now.serving_version} serves now.` : "No version serves now.",
    [...now.trials].map(([alias, trial]) => `${quoted(alias)} has a ${trialName(trial)}.`),
  ];
  if (await dialog("This page is out of date", points(lines), "Bring it up to date")) refresh();
}

/** Asks first, asks again if the columns differ, and shows any warning that it did not foretell. */
async function change(state, { title, lines, verb, method, url, json, force = false, done = refresh }) {
  const now = await releaseState(state.name);
  if (now.revision !== state.revision) return refuseAsStale(now);
  if (!(await dialog(title, points(await lines), verb))) return;
  const attempt = (forced) =>
    send(method, `${url}?if_revision=${state.revision}&force=${forced}`, { json }).catch(async (error) => {
      if (error.code === "stale_revision") return refuseAsStale(await releaseState(state.name));
      if (error.code !== "incompatible_columns") throw error;
      const reason = [reworded(error.message), "Programs that send the present columns may fail."];
      return (await dialog("The columns differ", points(reason), `${verb} anyway`)) && attempt(true);
    });
  const response = await attempt(force);
  if (!response) return;
  const warnings = response.status === 204 ? JSON.parse(response.headers.get("Bunrui-Warnings")) : (await response.json()).warnings;
  const news = warnings?.filter((text) => text.includes(" has other classes than version ")) ?? [];
  if (news.length) await dialog("Done, with a warning", points(news));
  done();
}

function takeover({ serving_version: old }, next) {
  if (next === null) return "No version will serve. Requests that name none will fail until you promote one.";
  if (next === old) return `Version ${next} will go on serving.`;
  return `Version ${next} will serve${old ? `, in place of version ${old}` : ""}.`;
}

const trialEnding = ({ trials }, alias) => trials.has(alias) && `The ${trialName(trials.get(alias))} will end.`;
const aliasUrl = ({ name }, alias) => path`models/${name}/aliases/${alias}`;
const adminButton = (selector, text, act) => may("admin") && action(selector, text, act);

export function promoteButton(state, version, selector = "button") {
  const number = version.version;
  if (state.aliases.get(PRODUCTION) === number) return null;
  const lines = [
    takeover(state, number),
    trialEnding(state, PRODUCTION),
    !state.aliases.has(PRODUCTION) && "Later versions will not take its place until they are promoted.",
    obstacles(version).map(({ text }) => h("strong.stop", text)),
  ];
  const asked = { title: `Promote version ${number}?`, lines, verb: "Promote", method: "PUT", url: aliasUrl(state, PRODUCTION), json: { version: number } };
  return adminButton(selector, "Promote", () => change(state, asked));
}

export function rollbackButton(state, alias) {
  if (!state.rollbacks.has(alias)) return null;
  const number = state.rollbacks.get(alias);
  const effect = alias === PRODUCTION ? takeover(state, number) : `${quoted(alias)} will name version ${number}, in place of version ${state.aliases.get(alias)}.`;
  const asked = { title: `Roll back to version ${number}?`, lines: [effect, trialEnding(state, alias)], verb: "Roll back", method: "POST", url: `${aliasUrl(state, alias)}/rollback` };
  return adminButton("button", "Roll back", () => change(state, asked));
}

function trialRemoval(state, alias) {
  const [version, verb] = [state.aliases.get(alias), state.trials.get(alias).share ? "End the canary" : "End the shadow"];
  const lines = [trialEnding(state, alias), `Version ${version} will answer every request for ${quoted(alias)}.`];
  return { title: `${verb}?`, lines, verb, method: "PUT", url: aliasUrl(state, alias), json: { version } };
}

function aliasRemoval(state, alias) {
  const lines = [
    `Requests that name ${quoted(alias)} will fail. Version ${state.aliases.get(alias)} itself is kept.`,
    alias === PRODUCTION && takeover(state, state.fallback_version),
    trialEnding(state, alias),
  ];
  return { title: `Remove the alias ${quoted(alias)}?`, lines, verb: "Remove alias", method: "DELETE", url: aliasUrl(state, alias) };
}

export function endTrialButton(state, alias) {
  const asked = state.trials.has(alias) && trialRemoval(state, alias);
  return asked && adminButton("button", asked.verb, () => change(state, asked));
}

export const removeAliasButton = (state, alias) => adminButton("button.danger", "Remove alias", () => change(state, aliasRemoval(state, alias)));

/** The kept answers that go with one version, or with all. A projection has none. */
async function keptAnswers({ name }, version, number) {
  if (!version.classes.length) return null;
  const { versions } = await get(`${path`models/${name}/performance`}?period=month${number ? `&version=${number}` : ""}`).catch(() => ({}));
  if (!versions) return "Any kept answers and their outcomes will go too.";
  const [answers, outcomes] = ["answers", "outcomes"].map((key) => sum(versions.map((own) => own[key])));
  return answers > 0 && `So will ${count(answers, "kept answer")}, ${outcomes.toLocaleString("en")} of them with an outcome.`;
}

const FOR_GOOD = "This cannot be undone.";

export function deleteVersionButton(state, version) {
  const [{ name, aliases, trials, versions }, number] = [state, version.version];
  const isLast = versions.length === 1;
  const lines = async () => [
    `Version ${number} of ${quoted(name)} will go: the ${methodName(version)} of ${when(version.created_at)}, with its scores and its traffic counts.`,
    await keptAnswers(state, version, number),
    isLast ? "It is the only version, so the model will go too." : number === state.serving_version && takeover(state, state.fallback_version),
    !isLast && [...state.rollbacks].filter(([, own]) => own === number).map(([alias]) => `${quoted(alias)} can then no longer be rolled back.`),
    `Requests that name it will fail. ${FOR_GOOD}`,
  ];
  const done = () => (location.hash = isLast ? "#/" : path`#/models/${name}`);
  return adminButton("button.danger", "Delete", async () => {
    const [held] = [...aliases].find(([, own]) => own === number) ?? [];
    const [tried] = [...trials].find(([, trial]) => trial.version === number) ?? [];
    if (!held && !tried) return change(state, { title: `Delete version ${number}?`, lines: lines(), verb: "Delete", method: "DELETE", url: path`models/${name}/versions/${number}`, done });
    const first = held ? aliasRemoval(state, held) : trialRemoval(state, tried);
    const why = held ? `The alias ${quoted(held)} names it.` : `It is on trial for ${quoted(tried)}.`;
    if (await dialog(`Version ${number} is in use`, `${why} It can be deleted once that is no longer so.`, `${first.verb}…`)) await change(state, first);
  });
}

/** `version` is the serving one, or any if none serves. */
export function deleteModelButton(state, version) {
  const { name, versions, aliases, trials } = state;
  const lines = async () => [
    `${versions.length > 1 ? `All ${versions.length} versions (${listed(versions)})` : `Its only version (${versions[0]})`} will go, with the traffic counts and the history of releases.`,
    await keptAnswers(state, version),
    aliases.size > 0 && `The ${aliases.size > 1 ? "aliases" : "alias"} ${listed([...aliases.keys()].map(quoted))} will go.`,
    [...trials.keys()].map((alias) => trialEnding(state, alias)),
    `${state.serving_version ? `Version ${state.serving_version} is serving. ` : ""}Every request for the model will fail. ${FOR_GOOD}`,
  ];
  const asked = { title: `Delete the model ${quoted(name)}?`, verb: "Delete", method: "DELETE", url: path`models/${name}`, force: true, done: () => (location.hash = "#/") };
  return adminButton("button.danger", "Delete model", () => change(state, { ...asked, lines: lines() }));
}
