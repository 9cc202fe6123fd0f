// The address holds the view, so that Back, bookmarks and links work. It is in the fragment, which no log sees.

import { useLayoutEffect, useState } from "preact/hooks";
import { axisOf, firstView } from "./view.js";

const SIDES = /** @type {const} */ (["rows", "columns"]);

/** @returns {[URL, (address: string) => void]} */
export function useAddress() {
  const [href, setHref] = useState(location.href);
  useLayoutEffect(() => {
    const follow = () => setHref(location.href);
    addEventListener("popstate", follow);
    return () => removeEventListener("popstate", follow);
  }, []);
  return [
    new URL(href),
    (address) => {
      history.pushState("stepped", "", address);
      setHref(location.href);
    },
  ];
}

/** Names are written plainly, and the rest as JSON. @param {View} view */
export function writeView({ cube, period, measures, rows, columns, ...rest }) {
  const words = new URLSearchParams({ cube, period });
  for (const [field, names] of Object.entries({ measure: measures, rows: rows.levels, columns: columns.levels })) {
    for (const name of names) words.append(field, name);
  }
  const opened = {
    rows_open: rows.open,
    rows_longer: rows.longer,
    columns_open: columns.open,
    columns_longer: columns.longer,
  };
  for (const [field, value] of Object.entries({ ...rest, ...opened })) {
    if (Array.isArray(value) ? value.length : value) words.set(field, JSON.stringify(value));
  }
  return `/#${words}`;
}

/** @param {URLSearchParams} words @param {Cube} cube @returns {View} */
export function readView(words, cube) {
  if (!words.has("measure")) return firstView(cube);
  /** @param {string} field */
  const parsed = (field) => JSON.parse(words.get(field) ?? "null");
  const [rows, columns] = SIDES.map((side) => ({
    ...axisOf(words.getAll(side)),
    open: parsed(`${side}_open`) ?? [],
    longer: parsed(`${side}_longer`) ?? [],
  }));
  return {
    cube: cube.name,
    period: words.get("period") ?? "",
    measures: words.getAll("measure"),
    rows,
    columns,
    filters: parsed("filters") ?? [],
    trail: parsed("trail") ?? [],
    sort: parsed("sort"),
    top: parsed("top"),
    compare: Boolean(parsed("compare")),
    ask: parsed("ask"),
  };
}
