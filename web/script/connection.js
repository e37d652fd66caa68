// Asking the server again and again.
import { stored } from "./preferences.js";

const askPeriodMs = 2000;
const askPatienceMs = 5000;

/** The token stays in this tab, and goes only to the server that the page came from. */
export class Connection {
  #token = stored("sessionStorage", "token");

  /** Takes the token of the URL that oomcast printed, and clears it from the address bar if a reload can do without. */
  constructor() {
    const given = new URLSearchParams(location.search).get("token");
    if (!given) return;
    this.token = given;
    if (stored("sessionStorage", "token")) history.replaceState(null, "", location.pathname + location.hash);
  }

  get hasToken() {
    return Boolean(this.#token);
  }

  set token(token) {
    // A header cannot hold anything else.
    this.#token = stored("sessionStorage", "token", token.replace(/[^ -~]/g, "?").trim());
  }

  /** Null for what the server does not have. Throws if it does not answer. */
  async ask(path) {
    const headers = this.#token ? { Authorization: `Bearer ${this.#token}` } : {};
    const response = await fetch(path, { headers, signal: AbortSignal.timeout(askPatienceMs) });
    if (response.status === 404) return null;
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return response.json();
  }
}

/** Calls `work` now, and again a while after each call has ended, but not while the tab is hidden. Returns what stops it. */
export function repeatedly(work) {
  let timer;
  let isStopped = false;
  const round = async () => {
    try {
      if (!document.hidden || timer === undefined) await work(() => isStopped);
    } finally {
      if (!isStopped) timer = setTimeout(round, askPeriodMs);
    }
  };
  round();
  return () => {
    isStopped = true;
    clearTimeout(timer);
  };
}
