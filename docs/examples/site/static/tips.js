// Asks the service for two tips, and reports a click on either by beacon. If the service is away, no tips are shown.
const tips = document.querySelector("#tips");
const { service, key, visitor, device } = tips.dataset;

async function decide() {
  const reply = await fetch(`${service}/v1/campaigns/shop-tips/choose`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${key}` },
    body: JSON.stringify({ slots: 2, visitor, context: { device } }),
    signal: AbortSignal.timeout(5000),
  });
  if (!reply.ok) throw new Error((await reply.json()).error.message);
  return (await reply.json()).decisions;
}

function show({ id, arm }) {
  const link = Object.assign(document.createElement("a"), {
    href: `/sweets/${encodeURIComponent(arm)}`,
    textContent: arm,
  });
  const report = () => navigator.sendBeacon(`${service}/c/shop-tips/${id}`);
  link.addEventListener("click", report);
  link.addEventListener("auxclick", (event) => event.button === 1 && report()); // the middle button
  tips.querySelector("ul").appendChild(document.createElement("li")).append(link);
  tips.hidden = false;
}

try {
  (await decide()).forEach(show);
} catch (error) {
  console.warn(`No tips: ${error.message}. Was the service started with --allow-origin ${location.origin}?`);
}
