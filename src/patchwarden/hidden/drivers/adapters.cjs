// Tells an adapter's answer from its failure to reach the candidate.
'use strict';

const fs = require('node:fs');
const { createRequire, isBuiltin } = require('node:module');
const { dirname, join } = require('node:path');

const ROOT = process.cwd();
const IMAGE = '/node_modules/';
const PACKAGE = /\b(?:require|import|from)\s*\(?\s*['"`]((@[\w.-]+\/)?\w[\w.-]*)(\/[\w./-]*)?['"`]/g;
const SIBLING = /['"`]\.\/([\w-]+)/g;
const BY_PATH = /PATCHWARDEN_SOURCE|['"`]\/source\b|\bcwd\(|child_process/;
const LOADER = /^ +at (.*node:internal\/(modules\/|process\/esm_loader)|(async )?__(init|require)\d* )/;

// The text of an adapter and of the others that it imports.
function sourceOf(file) {
  const folder = dirname(file);
  const texts = new Map([[file, fs.readFileSync(file, 'utf8')]]);
  for (const text of texts.values()) {
    for (const [, stem] of text.matchAll(SIBLING)) {
      for (const name of fs.readdirSync(folder)) {
        const other = join(folder, name);
        if (name.startsWith(`${stem}.`)) texts.set(other, fs.readFileSync(other, 'utf8'));
      }
    }
  }
  return [...texts.values()].join('\n');
}

// Whether Node would give the adapter the image's copy of what it should find in the tree.
function missesTree(file) {
  if (!fs.existsSync(IMAGE)) return false;
  const source = sourceOf(file);
  let inTree = BY_PATH.test(source);
  let inImage = false;
  for (const [, name, , rest = ''] of source.matchAll(PACKAGE)) {
    if (isBuiltin(name)) continue;
    const homes = [dirname(file), ROOT].map((each) => join(each, 'node_modules', name));
    if (!homes.some(fs.existsSync)) {
      inImage ||= fs.existsSync(IMAGE + name);
      continue;
    }
    inTree = true;
    try {
      if (createRequire(file).resolve(name + rest).startsWith(IMAGE)) return true;
    } catch {} // `require` cannot name it, and `import` does not go on to the image
  }
  return inImage && !inTree;
}

// Whether an error came out of an import that an adapter's function made, and not out of a call.
// A candidate that spoils the stack gains nothing: it could as well throw from its function.
function isFromImport(error, file) {
  try {
    const frames = error.stack.split('\n').filter((line) => /^ +at /.test(line));
    if (frames.some((line) => line.includes(join(__dirname, 'modules.cjs')))) return false;
    const own = frames.findIndex((line) => line.includes(`${dirname(file)}/`));
    return (own < 0 ? frames : frames.slice(Math.max(own - 1, 0), own)).some((f) => LOADER.test(f));
  } catch {
    return false;
  }
}

Error.stackTraceLimit = 100; // Node's loader alone fills the usual ten

module.exports = { isFromImport, missesTree };
