// Fetches and decodes screenshots ahead of their use.
import { remembered, routeUrl } from "../api.js";

/** Of image `index` in a row's script; null when there is none. */
export function screenshotUrl(row, index) {
  return index == null ? null : routeUrl("screenshot", { row: row.id, image: index, version: row.version ?? "" });
}

const load = remembered(24, async (url) => {
  const image = Object.assign(new Image(), { src: url, decoding: "sync", alt: "Screenshot" });
  try {
    await image.decode();
    return image;
  } catch {
    const { error } = await (await fetch(url)).json().catch(() => ({ error: "The image is damaged." }));
    throw new Error(error);
  }
});

/** Resolves to a decoded <img>, to an Error that says why there is none, or to null without a URL. */
export async function loadScreenshot(url) {
  return url && load(url).catch((error) => error);
}
