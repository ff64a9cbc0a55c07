/** The REST client. Paths, queries and answers are typed from the server's OpenAPI schema. */

import { setNotice } from "./notices.js";
import { go, queryString } from "./router.js";
import { showViewProgress } from "./view-progress.js";

/**
 * @typedef {import("driftmap-api").components["schemas"]} Schemas
 * @typedef {import("driftmap-api").paths} Paths
 * @typedef {{ [P in keyof Paths as P extends `/api/v1${infer Rest}` ? Rest : never]: Paths[P] }} Routes
 * @typedef {"get" | "post" | "put" | "patch" | "delete"} Verb
 * @typedef {{ path?: Record<string, string>, query?: import("./router.js").Params }} Address
 */

/**
 * @template {Verb} V
 * @typedef {{ [P in keyof Routes]: Routes[P] extends Record<V, object> ? P : never }[keyof Routes]} PathOf
 */

/**
 * @template Operation
 * @typedef {Operation extends { responses: infer R }
 *   ? { [S in keyof R & (200 | 201 | 202)]: R[S] extends { content: { "application/json": infer T } } ? T : never
 *     }[keyof R & (200 | 201 | 202)]
 *   : never} Answer
 */

/**
 * @template Operation
 * @typedef {object} Options
 * @property {Operation extends { parameters: { path?: infer T } } ? T : never} [path]
 * @property {Operation extends { parameters: { query?: infer T } } ? T : never} [query]
 * @property {object} [body]
 * @property {AbortSignal} [signal]
 */

const UNREACHABLE = "The server does not answer. Check that it is running, then try again.";
const OUT_OF_DATE = "The server does not answer, so this page may be out of date. Trying again…";
const RETRY_MS = 1000;

/** A refusal from the server, as RFC 9457 describes it. `field` names the input at fault, if one is. */
export class Problem extends Error {
  /** @param {number} status @param {{ title?: string, detail?: string, field?: string | null }} details */
  constructor(status, { title, detail, field }) {
    super(detail ?? title ?? `The server answered with status ${status}.`);
    this.status = status;
    this.field = field ?? null;
  }
}

/** Whether asking again would be of no use. @param {unknown} error */
export const isRefusal = (error) =>
  error instanceof Problem && error.status >= 400 && error.status < 500 && ![408, 429].includes(error.status);

/** @param {string} template A path under /api/v1, such as "/jobs/{job_id}". @param {Address} [address] */
export function apiUrl(template, { path = {}, query } = {}) {
  const filled = template.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(path[name]));
  return `/api/v1${filled}${queryString(query)}`;
}

/** The account that the page shows. Tabs share one cookie, so the server refuses a change made as any other. */
export const shownAccount = { id: "" };
const accountHeader = () => (shownAccount.id ? [["Driftmap-Account", shownAccount.id]] : []);

/** The response to a request that succeeded; otherwise throws a `Problem`. @param {string} url @param {RequestInit} [init] */
export async function send(url, init) {
  const answer = fetch(url, init);
  if ((init?.method ?? "GET") === "GET") void showViewProgress(url, answer);
  const response = await answer.catch((error) => {
    throw init?.signal?.aborted ? error : new Problem(0, { detail: UNREACHABLE });
  });
  if (response.ok) return response;
  if (response.status === 401 && !/^#\/(sign-in|join)/.test(location.hash))
    go("/sign-in", { next: location.hash }, { replace: true });
  if ([403, 409].includes(response.status)) dispatchEvent(new Event("refused"));
  throw new Problem(response.status, await response.json().catch(() => ({})));
}

/**
 * @template {Verb} V
 * @param {V} verb
 * @returns {<P extends PathOf<V>>(template: P, options?: Options<Routes[P][V]>) => Promise<Answer<Routes[P][V]>>}
 */
function caller(verb) {
  return async (template, { body, signal, ...address } = {}) => {
    const response = await send(apiUrl(template, /** @type {Address} */ (address)), {
      method: verb.toUpperCase(),
      signal,
      body: body && JSON.stringify(body),
      headers: {
        ...(body && { "Content-Type": "application/json" }),
        ...(verb !== "get" && Object.fromEntries(accountHeader())),
      },
    });
    return response.status === 204 ? undefined : response.json();
  };
}

export const api = {
  get: caller("get"),
  post: caller("post"),
  put: caller("put"),
  patch: caller("patch"),
  delete: caller("delete"),
};

/**
 * A view in binary form: the length of a JSON head, the head, then `values` as float32.
 * @template {PathOf<"get">} P
 * @param {P} template
 * @param {Options<Routes[P]["get"]>} options
 * @returns {Promise<Omit<Answer<Routes[P]["get"]>, "values"> & { values: Float32Array }>}
 */
export async function getBinary(template, { signal, ...options }) {
  const { path, query } = /** @type {Address} */ (options);
  const response = await send(apiUrl(template, { path, query: { ...query, format: "binary" } }), { signal });
  const buffer = await response.arrayBuffer();
  const length = new DataView(buffer).getUint32(0, true);
  const head = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  return { ...head, values: new Float32Array(buffer, 4 + length) };
}

/**
 * Post a multipart form. `fetch` cannot report an upload's progress, hence XMLHttpRequest.
 * @template {PathOf<"post">} P
 * @param {P} template
 * @param {FormData} form
 * @param {(fraction: number) => void} onProgress
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answer<Routes[P]["post"]>>}
 */
export function upload(template, form, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", apiUrl(template));
    for (const [name, value] of accountHeader()) request.setRequestHeader(name, value);
    request.responseType = "json";
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onload = () =>
      request.status < 300
        ? resolve(request.response)
        : reject(new Problem(request.status, request.response ?? {}));
    request.onerror = () => reject(new Problem(0, { detail: UNREACHABLE }));
    request.onabort = () => reject(signal?.reason);
    signal?.addEventListener("abort", () => request.abort());
    request.send(form);
  });
}

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** @template T @param {() => Promise<T>} load @param {AbortSignal} [signal] */
async function persistently(load, signal) {
  try {
    for (;;) {
      try {
        return await load();
      } catch (error) {
        if (signal?.aborted || isRefusal(error)) throw error;
      }
      setNotice(load, { text: OUT_OF_DATE });
      await sleep(RETRY_MS);
    }
  } finally {
    setNotice(load);
  }
}

/**
 * Call `load` until `done` accepts its answer. `done` sees every answer, so it can show progress.
 * Only a refusal ends it early: it outlasts a lost connection and a restart of the server.
 * @template T
 * @param {() => Promise<T>} load
 * @param {(answer: T) => boolean} done
 * @param {AbortSignal} [signal]
 * @param {number} [interval] Milliseconds from the start of one call to the start of the next.
 */
export async function poll(load, done, signal, interval = 500) {
  for (;;) {
    const pause = sleep(interval);
    const answer = await persistently(load, signal);
    signal?.throwIfAborted();
    if (done(answer)) return answer;
    await pause;
    signal?.throwIfAborted();
  }
}
