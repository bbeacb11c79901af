// Shows each campaign, and keeps it fresh. Names reach the page only through textContent.

import { posteriors, traffic } from "./charts.js";

const COLOURS = ["#3b6fb6", "#e08a1e", "#3a9a5b", "#c8453f", "#8563b8", "#8c6239", "#d66fb0", "#6d7b86", "#a8a521", "#20a8b8"];
const CAMPAIGNS_SHOWN = 10, ARMS_SHOWN = 20, REFRESH_MS = 1500;

const find = (selector, within = document) => within.querySelector(selector);
const count = (number) => number.toLocaleString("en");
const digits = (number) => number.toLocaleString("en", { maximumSignificantDigits: 4 });
const percent = (number) => `${(100 * number).toLocaleString("en", { maximumSignificantDigits: 3 })}%`;
const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(100 * number).toFixed(1)}%`;
const pages = [""];  // the name after which each page of campaigns starts

async function get(path) {
  const key = sessionStorage.getItem("key");
  const response = await fetch(path, { headers: key ? { Authorization: `Bearer ${key}` } : {} });
  const body = await response.json();
  find("#key").hidden = response.status !== 401;
  find("main").hidden = response.status === 401;
  if (response.status === 401) throw new Error(key ? "That key is not valid." : "");
  if (!response.ok) throw new Error([body.error.field, body.error.message].filter(Boolean).join(": "));
  return body;
}

function patch(className, colour, width) {
  const span = document.createElement("span");
  span.className = className;
  span.style.background = colour;
  if (width !== undefined) span.style.width = `${100 * width}%`;
  return span;
}

function addRow(table, arm, format, longest) {
  const row = table.insertRow(), open = arm.index === null;
  row.classList.toggle("paused", arm.paused);
  const cells = [
    arm.id + (arm.paused ? " (paused)" : ""), count(arm.impressions), count(arm.clicks), digits(arm.value),
    format(arm.mean), open ? "∞" : format(arm.bonus), open ? "∞" : digits(arm.score),
  ];
  for (const text of cells) row.insertCell().textContent = text;
  row.cells[0].prepend(patch("swatch", arm.colour));
  const mean = Math.max(arm.mean, 0) / longest, index = open ? 1 : Math.max(arm.index, 0) / longest;
  row.insertCell().append(patch("bar", arm.colour, 0.98 * mean), patch("bar bonus", arm.colour, 0.98 * (index - mean)));
}

function liftText({ lift, holdout }) {
  if (lift) return `Lift over the uniform holdout: ${signed(lift.estimate)} (95% interval ${signed(lift.lower)} to ${signed(lift.upper)})`;
  return holdout ? "Lift: too few clicks yet." : "Lift: set a holdout to measure it.";
}

function card(campaign) {
  const section = find("#campaign").content.cloneNode(true), numeric = campaign.rewards === "numeric";
  const format = numeric ? digits : percent;
  const arms = campaign.arms.map((arm, place) => ({ ...arm, place, colour: COLOURS[place % COLOURS.length] }))
    .sort((a, b) => b.impressions - a.impressions).slice(0, ARMS_SHOWN).sort((a, b) => a.place - b.place);
  find("h2", section).textContent = campaign.name;
  find(".warning", section).hidden = !campaign.clicks_stopped;
  find(".lift", section).textContent = liftText(campaign);
  find(".facts", section).textContent = [
    `${count(campaign.spent)}${campaign.budget ? ` of ${count(campaign.budget)}` : ""} impressions`,
    campaign.holdout && `holdout ${percent(campaign.holdout)}`,
    campaign.delay_seconds && `clicks take about ${digits(+campaign.delay_seconds.toPrecision(2))} s`,
    arms.length < campaign.arms.length && `the ${arms.length} most shown of ${count(campaign.arms.length)} ads`,
  ].filter(Boolean).join(" · ");
  const longest = Math.max(...arms.map((arm) => arm.index ?? arm.mean), 1e-300);
  for (const arm of arms) addRow(find("tbody", section), arm, format, longest);
  const now = { time: Date.now() / 1000, impressions: campaign.arms.map((arm) => arm.impressions) };
  now.time = Math.max(now.time, campaign.history.at(-1)?.time ?? 0);
  find(".posteriors", section).append(posteriors(arms, numeric, format));
  find(".traffic", section).append(traffic(arms, [...campaign.history, now]));
  return section;
}

async function refresh() {
  try {
    const listed = await get(`v1/campaigns?${new URLSearchParams({ after: pages.at(-1), limit: CAMPAIGNS_SHOWN })}`);
    const campaigns = await Promise.all(listed.campaigns.map((name) => get(`v1/campaigns/${encodeURIComponent(name)}?history=true`)));
    find("#campaigns").replaceChildren(...campaigns.map(card));
    find("#previous").hidden = pages.length === 1;
    find("#next").hidden = listed.next === null;
    find("#next").value = listed.next;
    find("#notice").textContent = campaigns.length ? "" : "No campaigns yet. PUT /v1/campaigns/NAME makes one.";
  } catch (error) {
    find("#notice").textContent = error instanceof TypeError ? "The service does not answer." : error.message;
  }
}

find("#next").onclick = (event) => { pages.push(event.target.value); refresh(); };
find("#previous").onclick = () => { pages.pop(); refresh(); };

find("#key").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("key", event.target.key.value.trim());
  event.target.reset();
  refresh();
};

find("#calculator").onsubmit = async (event) => {
  event.preventDefault();
  const given = [...new FormData(event.target)].filter(([, value]) => value.trim());
  const output = find("output", event.target);
  try {
    const found = await get(`v1/index?${new URLSearchParams(given)}`), shown = (number) => +number.toPrecision(6);
    output.textContent = `index ${shown(found.index)} = mean ${shown(found.mean)} + bonus ${shown(found.bonus)}, `
      + `within ${found.error.toExponential(1)} (${found.source})`;
  } catch (error) {
    output.textContent = error.message;
  }
};

for (;;) {
  if (!document.hidden && find("#key").hidden) await refresh();
  await new Promise((resume) => setTimeout(resume, REFRESH_MS));
}
