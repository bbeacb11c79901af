// Posts a body with fetch, and then in chunks with node:http, and prints each reply on a line.

import { request } from "node:http";
import { text } from "node:stream/consumers";

const [url, body] = process.argv.slice(2);
const options = { method: "POST", headers: { "Content-Type": "application/json" } };

console.log(await (await fetch(url, { ...options, body })).text());
const chunked = request(url, options, async (reply) => console.log(await text(reply)));
chunked.write(body.slice(0, 5));
chunked.end(body.slice(5));
