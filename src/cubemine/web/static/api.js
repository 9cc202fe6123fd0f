// Talk to the server. Aborting a request also stops its work there.

import { createContext } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";

const TOKEN = "cubemine-token";
const LINES = "application/x-ndjson";

/** Changes with each load, so that whatever depends on it asks again. */
export const DataVersion = createContext("");

/** A token lasts as long as the tab. @param {string} token */
export function keepToken(token) {
  sessionStorage.setItem(TOKEN, token);
}

export const hasToken = () => Boolean(sessionStorage.getItem(TOKEN));

/** @param {string} message @param {number} [status] */
const failure = (message, status) => Object.assign(new Error(message), { status });

/** @param {string} address @param {RequestInit & {headers?: Record<string, string>}} options */
export async function send(address, options) {
  const token = encodeURIComponent(sessionStorage.getItem(TOKEN) ?? "");
  const headers = { "Content-Type": "application/json", ...options.headers };
  try {
    return await fetch(address, {
      ...options,
      headers: token ? { ...headers, Authorization: `Bearer ${token}` } : headers,
    });
  } catch {
    throw failure("The server cannot be reached. Check that `cubemine serve` is still running.");
  }
}

/** @param {string} route @param {object | null} body @param {AbortSignal} [signal] */
async function request(route, body, signal, accept = "application/json") {
  const posting = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await send(`/api/${route}`, { ...posting, signal, headers: { Accept: accept } });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw failure(refusal.error, response.status);
}

/** @param {Response} response @param {(progress: string) => void} report */
async function lastLine(response, report) {
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (unfinished + piece.value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const { progress, status, body } of lines.map((line) => JSON.parse(line))) {
      if (status === 200) return body;
      if (status) throw failure(body.error, status);
      report(progress);
    }
  }
  throw failure("The server stopped before it had an answer.");
}

/**
 * Ask whenever the question or the data changes. Slow work reports progress, and is not redone for a load.
 * @param {string} route @param {object | null} body
 * @param {{slow?: boolean, wait?: boolean}} [options] `wait` holds the question back
 * @returns {Answer<any>}
 */
export function useAnswer(route, body = null, { slow = false, wait = false } = {}) {
  const version = useContext(DataVersion);
  const [attempt, setAttempt] = useState(0);
  const [state, setState] = useState(/** @type {Partial<Answer<any>> & {key?: string}} */ ({}));
  const running = useRef(new AbortController());
  const key = JSON.stringify([route, body, slow || version, attempt]);
  const pending = state.key !== key;

  // An ordinary effect would wait for a frame before asking.
  useLayoutEffect(() => {
    if (wait || !pending) return;
    const controller = (running.current = new AbortController());
    /** @param {Parameters<typeof setState>[0]} next */
    const settle = (next) => controller.signal.aborted || setState(next);
    request(route, body, controller.signal, slow ? LINES : undefined)
      .then((response) => (slow ? lastLine(response, (progress) => settle({ progress })) : response.json()))
      .then(
        (data) => settle({ key, data }),
        (error) => settle({ key, error }),
      );
    return () => controller.abort();
  }, [key, wait]);

  return {
    ...state,
    error: pending ? undefined : state.error,
    pending,
    again: () => setAttempt(attempt + 1),
    cancel() {
      running.current.abort();
      setState({ key, error: failure("Cancelled.", 0) });
    },
  };
}

/** @param {string} route @param {object | null} body @param {string} format @param {AbortSignal} signal */
export async function download(route, body, format, signal) {
  const response = await request(`${route}?format=${format}`, body, signal);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = response.headers.get("Content-Disposition")?.split('"')[1] ?? "";
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
