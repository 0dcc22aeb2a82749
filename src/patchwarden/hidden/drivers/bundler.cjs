// Compiles TypeScript, and JavaScript that Node cannot link, with esbuild inside the sandbox.
'use strict';

const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const { dirname, join, relative } = require('node:path');
const { fileURLToPath, pathToFileURL } = require('node:url');

const ROOT = process.cwd();
const SUFFIXES = ['.ts', '.mts', '.cts', '.tsx'];

// What a file knows of its own place. In a bundle, each is first a placeholder.
const PLACES = {
  'import.meta.url': '__patchwarden_url__',
  'import.meta.dirname': '__patchwarden_folder__',
  'import.meta.filename': '__patchwarden_file__',
  __dirname: '__patchwarden_folder__',
  __filename: '__patchwarden_file__',
};

// A file's comment, a placeholder, or the relative path of an addon, which cannot be bundled.
const MARKS = /^ *\/\/ (.+)$|__patchwarden_(url|folder|file)__|require\("(\.[^"\\\n]*\.node)"\)/gm;

// esbuild puts a comment with a file's path before its code, which says whose placeholder it is.
function fillPlaces(code) {
  if (!code.includes('__patchwarden_') && !code.includes('.node"')) return code;
  let file = ROOT;
  return code.replace(MARKS, (found, path, place, addon) => {
    if (addon) return `require(${JSON.stringify(join(dirname(file), addon))})`;
    if (place) {
      return JSON.stringify({ url: pathToFileURL(file).href, folder: dirname(file), file }[place]);
    }
    if (fs.existsSync(join(ROOT, path))) file = join(ROOT, path);
    return found;
  });
}

// `entry` is the arguments that name what to bundle and in which format.
function compile(esbuild, entry, input) {
  const built = spawnSync(
    esbuild,
    [
      ...['--bundle', '--platform=node', `--target=node${process.versions.node}`, ...entry],
      ...['--keep-names', '--ignore-annotations', '--legal-comments=none', '--log-level=error'],
      '--external:*.node',
      ...Object.entries(PLACES).map(([name, placeholder]) => `--define:${name}=${placeholder}`),
    ],
    { input, cwd: ROOT, env: { GOMAXPROCS: '1' }, encoding: 'utf8', maxBuffer: Infinity },
  );
  if (built.status !== 0) throw built.error ?? new Error(built.stderr);
  return fillPlaces(built.stdout);
}

// The arguments for an ES module in which `require` works as it would in `file`.
function asModule(file) {
  const banner =
    `const require = (await import('node:module')).createRequire(${JSON.stringify(file)}),` +
    ' __patchwardenModule = { exports: {} };';
  return ['--format=esm', `--banner:js=${banner}`, '--define:module=__patchwardenModule'];
}

let bundles = 0;

// One bundle for all the files, so that they share state. It gives a function to import each.
// The bundle's file is gone again before any of its modules runs.
async function importBundle(esbuild, files) {
  const imports = files.map((file) => `() => import(${JSON.stringify(`./${relative(ROOT, file)}`)})`);
  const code = compile(esbuild, asModule(files[0]), `export default [${imports.join(', ')}];`);
  const file = `/tmp/.patchwarden-${bundles++}.mjs`;
  fs.writeFileSync(file, code);
  try {
    return (await import(file)).default;
  } finally {
    fs.unlinkSync(file);
  }
}

// Lets `require` and `import` take a TypeScript file whose path is known only at run time.
function hookTypeScript(esbuild) {
  for (const suffix of SUFFIXES) {
    require.extensions[suffix] = (loading, file) =>
      loading._compile(compile(esbuild, ['--format=cjs', file]), file);
  }
  require('node:module').register?.(pathToFileURL(__filename).href, { data: esbuild });
}

// Node calls these two in a thread of its own.
let hooked;

function initialize(esbuild) {
  hooked = esbuild;
}

function load(url, context, next) {
  const file = url.startsWith('file:') ? fileURLToPath(url) : '';
  if (!SUFFIXES.some((suffix) => file.endsWith(suffix))) return next(url, context);
  const source = compile(hooked, [...asModule(file), file]);
  return { format: 'module', source, shortCircuit: true };
}

module.exports = { hookTypeScript, importBundle, initialize, load };
