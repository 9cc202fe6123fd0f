// The frame of the page: signing in, the theme, the views, and watching for loads.

import { render } from "preact";
import { useEffect, useErrorBoundary, useLayoutEffect, useState } from "preact/hooks";
import { readView, useAddress, writeView } from "./address.js";
import { DataVersion, hasToken, keepToken, send, useAnswer } from "./api.js";
import { Theme } from "./chart.js";
import { Docs } from "./docs.js";
import { Explorer } from "./explorer.js";
import { Loads } from "./loads.js";
import { Failure, html, IconButton, Notice, Select, withValue } from "./ui.js";
import { dayName } from "./words.js";

const THEME = "cubemine-theme";
const POLL_MS = 2000;
const PAGES = { "/": "Explore", "/loads": "Loads", "/docs": "API" };

function useTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const wanted = () => localStorage.getItem(THEME) ?? (system.matches ? "dark" : "light");
  const [theme, setTheme] = useState(wanted);
  useEffect(() => system.addEventListener("change", () => setTheme(wanted())), []);
  useLayoutEffect(() => void (document.documentElement.dataset.theme = theme), [theme]);
  function toggle() {
    localStorage.setItem(THEME, theme === "dark" ? "light" : "dark");
    setTheme(wanted());
  }
  return { theme, toggle };
}

/** A refusal counts as a version too, so that a revoked token leads back to signing in. */
function useVersion() {
  const [state, setState] = useState({ version: "", isLost: false });
  useEffect(() => {
    async function poll() {
      const text = await send("/api/version", {}).then(
        (response) => response.text(),
        () => "",
      );
      setState((before) => {
        const next = { version: text || before.version || "none", isLost: !text };
        return next.version === before.version && next.isLost === before.isLost ? before : next;
      });
    }
    poll();
    setInterval(() => document.hidden || poll(), POLL_MS);
  }, []);
  return state;
}

/** @param {string} token */
function signIn(token) {
  keepToken(token.trim());
  location.reload();
}

/** @param {{problem: string}} props */
function SignIn({ problem }) {
  const [token, setToken] = useState("");
  return html`<form
    class="card sign-in"
    onSubmit=${(/** @type {Event} */ event) => (event.preventDefault(), signIn(token))}
  >
    <h2>Sign in</h2>
    <p class="muted">Paste the token that you were given. It is kept until you close this tab.</p>
    <input type="password" aria-label="Token" placeholder="Token" autofocus required onInput=${withValue(setToken)} />
    ${hasToken() && html`<p class="down" role="alert">${problem}</p>`}
    <button class="primary">Sign in</button>
  </form>`;
}

/** @param {{catalogue: Catalogue, cube?: Cube, address: URL, visit(address: string): void}} props */
function Content({ catalogue, cube, address, visit }) {
  if (address.pathname === "/loads") return html`<${Loads} catalogue=${catalogue} />`;
  if (address.pathname === "/docs") return html`<${Docs} cube=${catalogue.cubes[0]} />`;
  if (!cube) {
    return html`<${Notice}
      heading="There is no such cube"
      text="It may have been renamed, or your role may not see it."
    >
      <a href="/">Start again</a>
    <//>`;
  }
  const view = readView(new URLSearchParams(address.hash.slice(1)), cube);
  /** @param {Partial<View>} changes */
  const go = (changes) => visit(writeView({ ...view, ...changes }));
  return html`<${Explorer} key=${cube.name} cube=${cube} view=${view} go=${go} />`;
}

/**
 * An address can be cut short or mistyped.
 * @param {{href: string, children: import("preact").ComponentChildren}} props
 */
function Guarded({ href, children }) {
  const [failed, setFailed] = useState("");
  useErrorBoundary((error) => {
    console.warn(error);
    setFailed(href);
  });
  if (failed !== href) return children;
  return html`<${Notice} problem heading="This view cannot be shown" text="Its address may have been cut short.">
    <a href="/">Start again</a>
  <//>`;
}

/** @param {{toggleTheme(): void, isLost: boolean}} props */
function Frame({ toggleTheme, isLost }) {
  const [address, visit] = useAddress();
  const [explored, setExplored] = useState("/");
  /** @type {Answer<Catalogue>} */
  const answer = useAnswer("cubes");
  const { data: catalogue, error } = answer;
  const cubes = catalogue?.cubes ?? [];
  const named = new URLSearchParams(address.hash.slice(1)).get("cube");
  const cube = named ? cubes.find(({ name }) => name === named) : cubes[0];
  const isExploring = address.pathname === "/";
  useEffect(() => void (isExploring && setExplored(`/${address.hash}`)), [address.href]);

  const links = Object.entries(PAGES).map(([path, text]) => {
    const href = path === "/" ? explored : path;
    /** @param {MouseEvent} event */
    const follow = (event) => event.ctrlKey || event.metaKey || (event.preventDefault(), visit(href));
    return html`<a href=${href} aria-current=${address.pathname === path ? "page" : undefined} onClick=${follow}
      >${text}</a
    >`;
  });
  /** @param {string} name */
  const open = (name) => visit(`/#${new URLSearchParams({ cube: name })}`);
  return html`
    <header class="line">
      <a class="brand line" href="/"><img src="/static/icon.svg" alt="" />cubemine</a>
      ${catalogue && html`<nav class="line">${links}</nav>`}
      ${isExploring && cubes.length > 1 && html`<${Select} label="Cube" value=${cube?.name} options=${cubes.map(({ name }) => [name])} change=${open} />`}
      <span class="spacer"></span>
      ${isExploring && cube?.last_day && html`<span class="muted freshness">Data up to ${dayName(cube.last_day)}</span>`}
      ${
        catalogue?.holder &&
        html`<span>${catalogue.holder} ${catalogue.role && html`<span class="badge">${catalogue.role}</span>`}</span>
          <button class="plain" onClick=${() => signIn("")}>Sign out</button>`
      }
      <${IconButton} icon="theme" label="Switch between light and dark" onClick=${toggleTheme} />
    </header>
    ${isLost && html`<p class="banner" role="alert">The server cannot be reached. These figures may be out of date.</p>`}
    <main>
      ${error?.status === 401 ? html`<${SignIn} problem=${error.message} />` : error && html`<${Failure} answer=${answer} />`}
      ${
        catalogue &&
        html`<${Guarded} href=${address.href}
          ><${Content} catalogue=${catalogue} cube=${cube} address=${address} visit=${visit}
        /><//>`
      }
    </main>
  `;
}

function App() {
  const { theme, toggle } = useTheme();
  const { version, isLost } = useVersion();
  return html`<${Theme} value=${theme}>
    <${DataVersion} value=${version}>${version && html`<${Frame} toggleTheme=${toggle} isLost=${isLost} />`}<//>
  <//>`;
}

render(html`<${App} />`, /** @type {HTMLElement} */ (document.getElementById("app")));
