import { get, may, path } from "../api.js";
import { h } from "../dom.js";
import { METRICS, percent, range } from "../format.js";
import { obstacles } from "../parts/obstacles.js";
import { plot } from "../parts/plots.js";
import { promoteButton, releaseState, roles } from "../parts/releases.js";
import { differences } from "../parts/setup.js";
import { verdictCard } from "../parts/verdict.js";
import { badges, card, heading, lazily, table } from "../widgets.js";

export async function comparePage(signal, name, ...numbers) {
  const urls = numbers.map((number) => path`models/${name}/versions/${number}`);
  const [state, ...versions] = await Promise.all([releaseState(name, signal), ...urls.map((url) => get(url, signal))]);
  const titles = numbers.map((number) => `Version ${number}`);
  const tested = async () => results(await get(`${urls[1]}/comparison?against=${numbers[0]}`, signal), versions);
  const differing = differences(versions).map(([fact, ...texts]) => [fact, ...texts.map((text) => h("p.wrapped", text))]);
  const side = (version, at) => h("div.row", h("a", { href: `#/${urls[at]}` }, titles[at]), badges(roles(state, version.version)), promoteButton(state, version));
  return [
    heading([h("a", { href: path`#/models/${name}` }, name), ` versions ${numbers.join(" and ")}`], null, h("div.row.sides", versions.map(side))),
    may("train") ? lazily(h("div.stack"), tested, "Testing the gap…") : results({ gaps: [], reason: "This key may not test whether the gap is beyond chance." }, versions),
    card("What differs", differing.length ? [h("div.even", table(["Setting", ...titles], differing)), h("small", "All else is the same.")] : h("p", "Nothing: they have the same data, columns, method and settings.")),
    may("train") && lazily(h("div.stack"), () => plots(versions, urls, signal)),
  ];
}

function results({ gaps, reason, paired, version, against }, versions) {
  const [first] = gaps;
  const winner = (gap) => ({ better: version, worse: against })[gap.verdict];
  const stops = versions.flatMap((own) => obstacles(own).map(({ text }) => h("p.notice.error", `Version ${own.version}: ${text}`)));
  if (!first) return [verdictCard("caution", "Their scores cannot be tested against each other", h("p", reason), stops), scores(gaps, versions, winner)];
  const [metric, format] = METRICS[first.metric];
  const title = winner(first) ? `Version ${winner(first)} ${paired ? "is better" : "scores higher"}, by more than chance` : "The gap is within chance";
  const dissent = gaps.slice(1).filter((gap) => winner(gap) && winner(gap) !== winner(first));
  return [
    verdictCard(
      stops.length || !paired ? "caution" : winner(first) ? "good" : "neutral",
      title,
      h("p", `${metric}: ${format(first.score)} for version ${version}, against ${format(first.against_score)} for version ${against}. The gap is likely ${likelyGap(first)}. ${reason}`),
      dissent.length > 0 && h("p", `But ${dissent.map((gap) => `version ${winner(gap)} leads in ${METRICS[gap.metric][0].replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase())}`).join(", and ")}.`),
      stops,
    ),
    scores(gaps, versions, winner),
  ];
}

function likelyGap({ metric, interval }) {
  const [, format] = METRICS[metric];
  const signed = (value) => `${value < 0 ? "−" : "+"}${format(Math.abs(value)).replace("%", "")}`;
  return range(interval, signed) + (format === percent ? " points" : "");
}

/** A tested metric shows the scores that were tested, which are on the rows that both held out. */
function scores(gaps, versions, winner) {
  const lines = Object.entries(METRICS).flatMap(([key, [name, format]]) => {
    const gap = gaps.find(({ metric }) => metric === key);
    const values = gap ? [gap.against_score, gap.score] : versions.map(({ metrics }) => metrics?.[key]);
    const test = gap ? [likelyGap(gap), winner(gap) ? h("span.badge", `version ${winner(gap)}`) : "within chance"] : ["–", "not tested"];
    return values.some((value) => value != null) ? [[name, ...values.map((value) => format(value)), ...test]] : [];
  });
  return lines.length > 0 && card("Scores", table(["Score", ...versions.map(({ version }) => `#Version ${version}`), "#Likely gap", "Lead"], lines));
}

async function plots(versions, urls, signal) {
  const [ours, theirs] = await Promise.all(urls.map((url) => get(`${url}/plots`, signal)));
  const captioned = (version, kind) => h("div", h("p.muted", `Version ${version.version}`), plot(version, kind, signal));
  return ours.items.filter((kind) => theirs.items.includes(kind)).map((kind) => h("div.pair", versions.map((version) => captioned(version, kind))));
}
