// @ts-check

/** The server understood a request and would not carry it out. */
export class Refused extends Error {}

/**
 * @param {string} url
 * @param {RequestInit} options
 */
export async function request(url, options = {}) {
  const response = await fetch(url, { credentials: "omit", signal: AbortSignal.timeout(60_000), ...options });
  if (response.ok) return response;
  const passing = response.status >= 500 || response.status === 429;
  throw new (passing ? Error : Refused)(`The server answered ${response.status}.`);
}

/**
 * @param {string} url
 * @param {object} [message]
 */
export async function exchange(url, message) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(message) };
  return (await request(url, message ? post : {})).json();
}

/** @param {string} url */
export const download = async (url) => (await request(url)).blob();
