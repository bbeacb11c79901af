// The two charts, as SVG elements.

const WIDTH = 480, HEIGHT = 170, BASE = 148;

function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

// `shapes` are {id, colour, opacity, points}, with points from 0 to 1 both ways.
function chart(label, shapes, ticks) {
  const svg = shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label });
  for (const { id, colour, opacity, points } of shapes) {
    const outline = points.map(([x, y]) => `${x * WIDTH},${BASE * (1 - y)}`).join(" ");
    const area = shape("polygon", { points: outline, fill: colour, "fill-opacity": opacity, stroke: colour });
    area.append(shape("title", {}, id));
    svg.append(area);
  }
  ["start", "middle", "end"].forEach((anchor, i) =>
    svg.append(shape("text", { x: (i * WIDTH) / 2, y: HEIGHT - 4, "text-anchor": anchor }, ticks(i / 2))));
  return svg;
}

// Each density is scaled to one height, or a well-tried ad would flatten the rest.
export function posteriors(arms, numeric, format) {
  const ends = (arm) => [
    Math.max(arm.mean - 4 * arm.deviation, numeric ? -Infinity : 0),
    Math.min(arm.mean + 4 * arm.deviation, numeric ? Infinity : 1),
  ];
  const low = Math.min(...arms.map((arm) => ends(arm)[0])), high = Math.max(...arms.map((arm) => ends(arm)[1]));
  const shapes = arms.map((arm) => {
    const [from, to] = ends(arm), alpha = arm.mean * arm.weight, beta = arm.weight - alpha;
    const xs = Array.from({ length: 80 }, (_, i) => from + ((i + 0.5) / 80) * (to - from));
    const logs = xs.map((x) => numeric
      ? -0.5 * ((x - arm.mean) / arm.deviation) ** 2
      : (alpha - 1) * Math.log(x) + (beta - 1) * Math.log1p(-x));
    const peak = Math.max(...logs), place = (x) => (x - low) / (high - low);
    const curve = xs.map((x, i) => [place(x), 0.95 * Math.exp(logs[i] - peak)]);
    return { ...arm, opacity: 0.2, points: [[place(from), 0], ...curve, [place(to), 0]] };
  });
  return chart("Posteriors", shapes, (at) => format(low + at * (high - low)));
}

// `arms` carry their `place` in each moment's impressions. Ads that are not drawn leave the top empty.
export function traffic(arms, moments) {
  const spans = moments.slice(1).map((moment, i) => {
    const served = moment.impressions.map((count, place) => Math.max(count - moments[i].impressions[place], 0));
    return { from: moments[i].time, to: moment.time, served, total: served.reduce((a, b) => a + b), below: 0 };
  }).filter((span) => span.total > 0);
  if (!spans.length) return chart("No traffic yet", [], (at) => (at === 0.5 ? "too little traffic yet" : ""));
  const start = spans[0].from, length = spans.at(-1).to - start || 1;
  const edge = () => spans.flatMap((span) => [span.from, span.to].map((time) => [(time - start) / length, span.below]));
  const shapes = arms.map((arm) => {
    const lower = edge();
    for (const span of spans) span.below += span.served[arm.place] / span.total;
    return { ...arm, opacity: 0.8, points: [...lower, ...edge().reverse()] };
  });
  const style = length > 86400 ? { dateStyle: "short", timeStyle: "short" } : { timeStyle: "medium" };
  return chart("Share of traffic", shapes, (at) => new Date(1000 * (start + at * length)).toLocaleString([], style));
}
