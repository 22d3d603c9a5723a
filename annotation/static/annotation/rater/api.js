// @ts-check
/** @import {State} from "./types.js" */
import { pause } from "../gate/dom.js";
import { Refused } from "../gate/network.js";
import { byId } from "./dom.js";

const TOO_EARLY = 425;
const PATIENCE_MS = 20_000;
let requestsInTrouble = 0;

/**
 * Try until the network lets it through. Every call of the API is safe to repeat.
 * @template Result
 * @param {() => Promise<Result>} attempt
 */
export async function persistently(attempt) {
  let failures = 0;
  try {
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        if (error instanceof Refused) throw error;
        if (!failures++) requestsInTrouble++;
        byId("offline").hidden = false;
        await pause(Math.min(250 * 2 ** failures, 5000) * (0.75 + Math.random() / 2));
      }
    }
  } finally {
    if (failures) byId("offline").hidden = !--requestsInTrouble;
  }
}

/**
 * @param {string} name An endpoint under this session's address.
 * @param {object} [body]
 * @returns {Promise<State>}
 */
export function call(name, body) {
  const sent = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return persistently(async () => {
    const response = await fetch(name, { ...sent, signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.ok) return response.json();
    // Another tab, or expiry, has moved the session on.
    if (response.status === 409) return call("state");
    if (response.status === TOO_EARLY) return pause(500).then(() => call(name, body));
    if (response.status === 429 || response.status >= 500) throw new Error(response.statusText);
    throw new Refused((await response.json()).error);
  });
}
