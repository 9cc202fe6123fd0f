// The API's reference, read from its OpenAPI description, with a way to try each route.

import { useEffect, useState } from "preact/hooks";
import { send } from "./api.js";
import { PlainTable } from "./tables.js";
import { html, withValue } from "./ui.js";
import { firstView } from "./view.js";
import { title } from "./words.js";

/** @param {any} schema @returns {string} */
function typeName(schema) {
  if (schema.$ref) return schema.$ref.split("/").at(-1);
  if (schema.anyOf) return schema.anyOf.map(typeName).join(" or ");
  if (schema.enum) return schema.enum.join(" | ");
  return schema.items ? `list of ${typeName(schema.items)}` : (schema.type ?? "any");
}

/** Text between backticks is code. @param {{text?: string}} props */
const Prose = ({ text = "" }) =>
  text
    .split("\n\n")
    .map(
      (part) =>
        part &&
        html`<p>${part.split("`").map((piece, place) => (place % 2 ? html`<code>${piece}</code>` : piece))}</p>`,
    );

/**
 * A schema's fields, and then those of each schema that it uses.
 * @param {{label: string, name: string, schemas: any}} props
 */
function Fields({ label, name, schemas }) {
  const names = new Set([name]);
  for (const each of names) {
    for (const [, used] of JSON.stringify(schemas[each]).matchAll(/"#\/components\/schemas\/([^"]+)"/g))
      names.add(used);
  }
  return [...names].map((each, place) => {
    const { properties, required = [], description } = schemas[each];
    const shown = Object.entries(properties).map(([field, schema]) => [
      field,
      typeName(schema),
      required.includes(field) ? "required" : schema.$ref ? "" : (JSON.stringify(schema.default) ?? ""),
      schema.description?.replaceAll("`", "") ?? "",
    ]);
    return html`<h3>${place ? each : label}</h3>
      <${Prose} text=${description} />
      <${PlainTable}
        label=${each}
        table=${{ columns: ["field", "type", "default", "meaning"], numeric: [], shown }}
      />`;
  });
}

/**
 * A request that works on this warehouse.
 * @param {any} schema
 * @param {Cube} cube
 */
function example(schema, cube) {
  const { measures, rows } = firstView(cube);
  const [before, after] = cube.periods.year?.slice(-2) ?? [];
  const values = {
    cube: cube.name,
    measures,
    measure: measures[0],
    by: rows.levels,
    rows: { levels: rows.levels },
    level: rows.levels[0],
    before,
    after,
    limit: 5,
  };
  return JSON.stringify(
    Object.fromEntries(Object.entries(values).filter(([field]) => field in schema.properties)),
    null,
    1,
  ).replace(/\n  +|\n (?=[\]}])/g, "");
}

/** @param {{path: string, method: string, operation: any, schemas: any, cube?: Cube}} props */
function Route({ path, method, operation, schemas, cube }) {
  const [asked, answered] = [operation.requestBody, operation.responses[200]].map(
    (part) => part && typeName(part.content["application/json"].schema),
  );
  const [address, setAddress] = useState(path);
  const [body, setBody] = useState(asked && cube && example(schemas[asked], cube));
  const [reply, setReply] = useState("");
  /** @param {Event} event */
  async function attempt(event) {
    event.preventDefault();
    const described = async (/** @type {Response} */ response) => `${response.status}\n${await response.text()}`;
    setReply(await send(address, { method, body }).then(described, (error) => error.message));
  }
  /** @type {any[]} */
  const parameters = operation.parameters ?? [];
  return html`<details class="card">
    <summary>
      <span class="badge">${method}</span> <code>${path}</code>
      <span class="muted">${operation.description.replaceAll("`", "")}</span>
    </summary>
    <form onSubmit=${attempt}>
      <div class="line">
        <input class="spacer" aria-label="Address" value=${address} onInput=${withValue(setAddress)} /><button
          class="primary"
        >
          Send
        </button>
      </div>
      ${asked && html`<textarea aria-label="Request" rows="8" spellcheck=${false} value=${body} onInput=${withValue(setBody)} />`}
      ${reply && html`<pre class="reply" role="status">${reply}</pre>`}
    </form>
    ${parameters.map(({ name, schema }) => html`<p>In the address, <code>${name}</code>: ${typeName(schema)}</p>`)}
    ${asked && html`<${Fields} label="Request" name=${asked} schemas=${schemas} />`}
    <${Fields} label="Reply" name=${answered} schemas=${schemas} />
  </details>`;
}

/** @param {{cube?: Cube}} props */
export function Docs({ cube }) {
  const [api, setApi] = useState(/** @type {any} */ (null));
  useEffect(() => void fetch("/openapi.json").then(async (response) => setApi(await response.json())), []);
  if (!api) return null;
  const routes = Object.entries(api.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ path, method: method.toUpperCase(), operation })),
  );
  return html`<div class="page docs">
    <h1>The API</h1>
    <${Prose} text=${api.info.description} />
    <p>Other tools can read <a href="/openapi.json">the OpenAPI description</a>.</p>
    ${routes.map(
      (route, place) => html`
        ${route.operation.tags[0] !== routes[place - 1]?.operation.tags[0] && html`<h2>${title(route.operation.tags[0])}</h2>`}
        <${Route} ...${route} schemas=${api.components.schemas} cube=${cube} />
      `,
    )}
  </div>`;
}
