// A tile for each of the first few measures. Clicking one puts it in the table.

import { useAnswer } from "./api.js";
import { html } from "./ui.js";
import { sliceOf } from "./view.js";
import { title } from "./words.js";

const MOST_TILES = 7;
const PERCENT = new Intl.NumberFormat("en", { style: "percent", minimumFractionDigits: 1, signDisplay: "exceptZero" });

/** A gap in the data is a gap in the line. @param {{trend: Headline["trend"]}} props */
function Sparkline({ trend }) {
  const known = trend.flatMap(({ value }) => (value === null ? [] : [value]));
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const points = trend.map(
    ({ value }, place) =>
      value !== null &&
      `${(100 * place) / (trend.length - 1)} ${high > low ? 22 - (20 * (value - low)) / (high - low) : 12}`,
  );
  const line = points.map((point, place) => (point ? `${points[place - 1] ? "L" : "M"}${point}` : ""));
  const dots = points.map((point, place) => (point && !points[place - 1] && !points[place + 1] ? `M${point}h0` : ""));
  return html`<svg class="sparkline" viewBox="0 0 100 24" preserveAspectRatio="none" aria-hidden="true">
    ${trend.length > 0 && html`<title>${trend[0].period} to ${trend.at(-1)?.period}</title>`}
    <path d=${line.join("")} />
    <path d=${dots.join("")} class="dots" />
  </svg>`;
}

/** @param {Exploring & {measure: string, wait: boolean}} props */
function Tile({ view, go, measure, wait }) {
  /** @type {Answer<Headline>} */
  const { data, error, pending } = useAnswer("headline", { ...sliceOf(view), measure }, { wait });
  const change = data?.change;
  const about =
    error?.message ?? (change && [`${title(change.against)}: ${change.earlier}`, ...change.notes].join("\n"));
  return html`<button
    class="card tile"
    title=${about}
    aria-busy=${pending}
    aria-pressed=${view.measures.includes(measure)}
    onClick=${() => go({ measures: [measure], sort: null })}
  >
    <span class="muted">${title(measure)}</span>
    <strong>${data?.shown || "–"}</strong>
    <small>
      ${change && html`<span class=${change.fraction < 0 ? "down" : "up"}>${PERCENT.format(change.fraction)}</span> vs ${change.against}`}
    </small>
    <${Sparkline} trend=${data?.trend ?? []} />
  </button>`;
}

/** The tiles `wait` for the table, which then has the server to itself. @param {Exploring & {wait: boolean}} props */
export const Headlines = (props) =>
  html`<section class="tiles" aria-label="Headlines">
    ${props.cube.plain_measures.slice(0, MOST_TILES).map((measure) => html`<${Tile} key=${measure} ...${props} measure=${measure} />`)}
  </section>`;
