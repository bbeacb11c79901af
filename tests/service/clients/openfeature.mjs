// Evaluates flags with OpenFeature's providers, and prints the details of each as JSON.
// Arguments: "server" or "web", the service's URL, a key, and a JSON list of [flag, context].
import { OFREPProvider } from "@openfeature/ofrep-provider";
import { OFREPWebProvider } from "@openfeature/ofrep-web-provider";
import { OpenFeature as Server } from "@openfeature/server-sdk";
import { OpenFeature as Web } from "@openfeature/web-sdk";

const [kind, baseUrl, key, asked] = process.argv.slice(2);
const options = { baseUrl, headers: [["Authorization", `Bearer ${key}`]] };
const found = [];
if (kind === "server") {
  await Server.setProviderAndWait(new OFREPProvider(options));
  for (const [flag, context] of JSON.parse(asked)) {
    found.push(await Server.getClient().getStringDetails(flag, "house", context));
  }
} else {
  for (const [flag, context] of JSON.parse(asked)) {
    await Web.setProviderAndWait(new OFREPWebProvider({ ...options, cacheMode: "disabled" }), context);
    found.push(Web.getClient().getStringDetails(flag, "house"));
  }
  await Web.close();
}
console.log(JSON.stringify(found));
