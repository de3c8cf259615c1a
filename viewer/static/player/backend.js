// Where the player gets an episode. A page that holds its own data gives the player another object like this one.
import { get } from "../api.js";
import { screenshotUrl } from "./screenshots.js";

export const ROUTES = {
  /** A row's script: see webtraj/catalog/script.py. */
  row: (row) => get("row", { row }),
  /** The outline of a row's episode: see webtraj/catalog/outline.py. */
  outline: (row, signal, onProgress) => get("episode", { row }, signal, onProgress),
  /** Of an image in a row's script. It may be a data: URL, or an Error that says why there is none. */
  screenshotUrl,
};
