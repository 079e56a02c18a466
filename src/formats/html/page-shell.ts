import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Content, html, Markup } from './markup.js';

export const inline = (path: string) => new Markup(readFileSync(path, 'utf8'));
export const ownAsset = (name: string) =>
  inline(join(__dirname, '../../../src/formats/html/assets', name));
const plotAsset = (name: string) => inline(require.resolve(`uplot/dist/${name}`));

const chartAssets = () => ({
  style: html`${plotAsset('uPlot.min.css')}${ownAsset('page.css')}`,
  library: plotAsset('uPlot.iife.min.js'),
  script: ownAsset('page.js'),
});

/** One file that needs no network, and is not allowed to use one. */
export function renderPage(title: string, body: Content, assets = chartAssets()): string {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>${title}</title>
<style>${assets.style}</style>
</head>
<body>
<main>${body}</main>
<script>${assets.library}</script>
<script type="module">${assets.script}</script>
</body>
</html>
`.text;
}
